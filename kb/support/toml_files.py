"""TOML files, read into dataclasses that say which keys and types they may hold."""

import re
import sys
import tomllib
import unicodedata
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

    def find(key: str, at: int) -> int:
        """Where a key is first written from its table's position on, or else that position."""
        found = re.compile(rf'(?m)(?:^[ \t\[]*|[{{,] *)(?:\w+\.)*"?{re.escape(key)}"?[ \t]*[=.\]]').search(
            text, max(at, 0)
        )
        return found.start() if found else at

    def mistake(message: str, at: int) -> InputError:
        return InputError(message, Place(str(path), text.count("\n", 0, at) + 1 if at >= 0 else 0))

    def record(table: dict[str, Any], wanted: Any, at: int) -> Any:
        hints = get_type_hints(wanted)
        for name in (name for name in table if name not in hints):
            hint = suggestion(name, hints) or f" Use {', '.join(hints)}."
            raise mistake(f"{name} is no setting.{hint}", find(name, at))
        for each in fields(wanted):
            if each.name not in table and each.default is MISSING and each.default_factory is MISSING:
                raise mistake(f"the setting {each.name} is missing. Add it.", at)
        converted = {name: convert(item, hints[name], name, find(name, at)) for name, item in table.items()}
        try:
            return wanted(**converted)
        except InputError as error:
            # A message starts with the setting that is wrong, or with its value.
            blamed = (name for name, item in table.items() if error.message.startswith((f"{name} ", f"{item} ")))
            raise mistake(error.message, next((find(name, at) for name in blamed), at)) from None

    def convert(value: Any, wanted: Any, key: str, at: int) -> Any:
        origin, arguments = get_origin(wanted), get_args(wanted)
        if origin is UnionType:
            options = [option for option in arguments if option is not NoneType]
            return convert(value, next((option for option in options if type(value) is option), options[0]), key, at)
        if origin is list and isinstance(value, list):
            items = []
            for item in value:
                items.append(convert(item, arguments[0], key, at))
                at = find(key, at + 1) if isinstance(item, dict) else at
            return items
        if origin is dict and isinstance(value, dict):
            return {name: convert(item, arguments[1], name, find(name, at)) for name, item in value.items()}
        if is_dataclass(wanted) and isinstance(value, dict):
            return record(value, wanted, at)
        if wanted is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
            return value
        if type(value) is wanted is not float:
            return value
        if origin is list and is_dataclass(arguments[0]):
            raise mistake(f"{key} must be a list of tables. Head each with [[{key}]].", at)
        raise mistake(f"{key} must be {KINDS.get(wanted, 'a list' if origin is list else 'a table')}.", at)

    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _malformed(str(error), text, str(path)) from None
    result: T = record(table, kind, -1)
    return result


def _malformed(message: str, text: str, file: str) -> InputError:
    remedy, place = 'Write settings as name = "text", name = 1.5 or name = 2024-03-31.', Place(file)
    if found := re.search(r"\(at line (\d+), column (\d+)", message):
        line, column = map(int, found.groups())
        place = Place(file, line, column, text.split("\n")[line - 1])
        # Word processors and web pages put in quotation marks and spaces that look like plain ones.
        if not (odd := place.text[column - 1 : column]).isascii():
            remedy = f"Replace the {unicodedata.name(odd, 'character').lower()} here. {remedy}"
    elif "at end of document" in message:
        place = Place(file, text.rstrip().count("\n") + 1)
    return InputError(f"{message.partition(' (at')[0]}. {remedy}", place)
