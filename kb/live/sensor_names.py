"""The names that a home's live sensors were given, kept from one watch to the next."""

import json
from contextlib import suppress

from kb.live.watcher import Watcher
from kb.ontology.logged_names import folded
from kb.support.files import inside
from perception.live.sensor_names import SensorNames


def kept_names(watcher: Watcher) -> SensorNames:
    """Those of sensors that the home no longer has are dropped."""
    path = inside(watcher.store.folder, f"{watcher.home}.names.json")

    def is_known(name: str) -> bool:
        return folded(name) in watcher.view.values

    def save() -> None:
        watcher.store.save_json(path, given)

    given: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError, AttributeError):
        saved = json.loads(path.read_bytes())
        given = {key: name for key, name in saved.items() if is_known(name) and "source" in json.loads(key)}
    return SensorNames(given, save, is_known)
