"""New workspaces, filled from the ontologies, rules and queries that ship with the package."""

import shutil
from pathlib import Path

from kb.support.settings import FORMAT
from kb.support.times import checked_zone
from perception.errors import InputError, Place

ROUTINE = "simulated-home.toml"
SCRIPTS = "simulated-tracks.toml"
SETTINGS = """\
format = {format}
timezone = "{zone}"  # Of times that give no zone, and of the time of day in rules.
starter = "{starter}"

# Use one folder of rules/, whatever has been learned:
# model = "{starter}"

# Treat some time as having no data:
# [[exclude]]
# start = 2024-12-24
# end = 2024-12-27T12:00:00
"""
IGNORED = (
    "# Observations from a home, and what is derived from them, are private.\n/data/\n/build/\n/rules/*/templates.npz\n"
)


def artefacts() -> Path:
    """The folder with ontologies/ and rules/: the checkout, or else the copy in the installed package."""
    package = Path(__file__).parents[1]
    return package / "artefacts" if (package / "artefacts").is_dir() else package.parent


def create(root: Path, starter: str, zone: str | None) -> None:
    """Fills a folder with a starter's files. Without a zone, it gets the machine's."""
    source = artefacts()
    starters = sorted(path.name for path in (source / "rules").iterdir() if path.is_dir())
    if starter not in starters:
        raise InputError(f"{starter} is no starter. Choose from {', '.join(starters)}.")
    if zone is None:
        from tzlocal import get_localzone_name

        zone = get_localzone_name() or "UTC"
    settings = SETTINGS.format(format=FORMAT, zone=checked_zone(zone), starter=starter)
    for name in ("kb.toml", "ontologies", "rules", "queries", "data", "build"):
        if (root / name).exists():
            raise InputError("already exists, and is left as it is. Choose a new folder.", Place(str(root / name)))
    # Only contents are copied: an installed package's files may be read-only.
    _copy_ontologies(source / "ontologies", root / "ontologies", starter)
    shutil.copytree(source / "rules" / starter, root / "rules" / starter, copy_function=shutil.copyfile)
    shutil.copytree(source / "queries", root / "queries", copy_function=shutil.copyfile)
    with (root / ".gitignore").open("a", encoding="utf-8") as ignore:
        if ignore.tell() > 0:
            ignore.write("\n")
        ignore.write(IGNORED)
    (root / "kb.toml").write_text(settings, encoding="utf-8")


def _copy_ontologies(source: Path, target: Path, starter: str) -> None:
    """Copies the common files, lays the starter's over them, and keeps the ontologies that its catalog lists."""
    unused = shutil.ignore_patterns(ROUTINE, SCRIPTS, "starters", "models")
    shutil.copytree(source, target, ignore=unused, copy_function=shutil.copyfile)
    for path in (source / "starters" / starter).glob("*"):
        shutil.copyfile(path, target / path.name)
    catalog = (target / "catalog-v001.xml").read_text(encoding="utf-8")
    for path in target.glob("*.owl"):
        if f'"{path.name}"' not in catalog:
            path.unlink()
