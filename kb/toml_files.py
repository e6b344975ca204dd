"""TOML files, read into dataclasses that say which keys and types they may hold."""

import math
import re
import tomllib
from dataclasses import MISSING, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin, get_type_hints

from perception.errors import InputError, Place, suggestion
from perception.text import read_text

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")
MAX_BYTES = 4 * 2**20
KINDS = {
    str: "text in quotation marks",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    datetime: "a date and time",
}


def read_toml(path: Path, kind: type[T]) -> T:
    text = read_text(path, MAX_BYTES)

    def mistake(message: str, key: str) -> InputError:
        found = re.search(rf'(?m)^[ \t\[]*(\w+\.)*"?{re.escape(key)}\b', text) if key else None
        return InputError(message, Place(str(path), text.count("\n", 0, found.start()) + 1 if found else 0))

    def convert(value: Any, wanted: Any, key: str) -> Any:
        origin, arguments = get_origin(wanted), get_args(wanted)
        if origin is UnionType:
            options = [option for option in arguments if option is not NoneType]
            return convert(value, next((option for option in options if type(value) is option), options[0]), key)
        if origin is list and isinstance(value, list):
            return [convert(item, arguments[0], key) for item in value]
        if origin is dict and isinstance(value, dict):
            return {name: convert(item, arguments[1], name) for name, item in value.items()}
        if isinstance(wanted, type) and is_dataclass(wanted) and isinstance(value, dict):
            hints = get_type_hints(wanted)
            for name in value.keys() - hints.keys():
                hint = suggestion(name, hints) or f" Use {', '.join(hints)}."
                raise mistake(f"{name} is no setting.{hint}", name)
            for each in fields(wanted):
                if each.name not in value and each.default is MISSING and each.default_factory is MISSING:
                    raise mistake(f"the setting {each.name} is missing. Add it.", key)
            converted = {name: convert(item, hints[name], name) for name, item in value.items()}
            try:
                return wanted(**converted)
            except InputError as error:
                raise mistake(error.message, error.message.split()[0]) from None
        if (wanted is float and type(value) in (int, float) and math.isfinite(value)) or (
            type(value) is wanted is not float
        ):
            return value
        raise mistake(f"{key} must be {KINDS.get(wanted, 'a list' if origin is list else 'a table')}.", key)

    try:
        result: T = convert(tomllib.loads(text), kind, "")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        message = f'{str(error).partition(" (at")[0]}. Write settings as name = "text" or name = 1.5.'
        raise InputError(message, Place(str(path), int(line[1]) if line else 0)) from None
    return result
