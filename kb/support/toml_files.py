"""TOML files, read into dataclasses that say which keys and types they may hold.

pydantic's TypeAdapter could do the checking. But it takes about 0.1 s to load, a third of the time in which a command
starts, and every command reads kb.toml.
"""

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
NOWHERE = -1  # The offset of the file's outermost table, which has no line.
KINDS = {
    str: "text in quotation marks",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    datetime: "a date and time",
}


def read_toml(path: Path, kind: type[T]) -> T:
    """The file as an instance of the dataclass. Raises `InputError` with the line of the first mistake."""
    text = read_text(path, MAX_BYTES)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _malformed(str(error), text, str(path)) from None
    return _Converter(text, str(path)).record(table, kind, NOWHERE)


class _Converter:
    """Checks parsed values against their annotations. An `offset` is where in the text a value is written."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file

    def record(self, table: dict[str, Any], kind: type[T], offset: int) -> T:
        """The table as an instance of the dataclass."""
        hints = get_type_hints(kind)
        unknown = [name for name in table if name not in hints]
        if unknown:
            hint = suggestion(unknown[0], hints) or f" Use {', '.join(hints)}."
            raise self._mistake(f"{unknown[0]} is no setting.{hint}", self._find(unknown[0], offset))
        for field in fields(kind):
            is_required = field.default is MISSING and field.default_factory is MISSING
            if is_required and field.name not in table:
                raise self._mistake(f"the setting {field.name} is missing. Add it.", offset)
        values = {name: self._value(item, hints[name], name, self._find(name, offset)) for name, item in table.items()}
        try:
            return kind(**values)
        except InputError as error:
            # A message starts with the setting that is wrong, or with its value.
            blamed = [name for name, item in table.items() if error.message.startswith((f"{name} ", f"{item} "))]
            raise self._mistake(error.message, self._find(blamed[0], offset) if blamed else offset) from None

    def _value(self, value: Any, wanted: Any, key: str, offset: int) -> Any:
        """The value of a key, as the wanted type."""
        container = get_origin(wanted)
        arguments = get_args(wanted)
        if container is UnionType:
            options = [option for option in arguments if option is not NoneType]
            return self._value(value, type(value) if type(value) in options else options[0], key, offset)
        if container is list and isinstance(value, list):
            return self._list(value, arguments[0], key, offset)
        if container is dict and isinstance(value, dict):
            return {
                name: self._value(item, arguments[1], name, self._find(name, offset)) for name, item in value.items()
            }
        if isinstance(wanted, type) and is_dataclass(wanted) and isinstance(value, dict):
            return self.record(value, wanted, offset)
        if wanted is float:
            if type(value) in (int, float) and abs(value) <= sys.float_info.max:  # Neither nan nor inf.
                return value
        elif type(value) is wanted:
            return value
        if container is list and is_dataclass(arguments[0]):
            raise self._mistake(f"{key} must be a list of tables. Head each with [[{key}]].", offset)
        expected = KINDS.get(wanted, "a list" if container is list else "a table")
        raise self._mistake(f"{key} must be {expected}.", offset)

    def _list(self, values: list[Any], wanted: Any, key: str, offset: int) -> list[Any]:
        items = []
        for value in values:
            items.append(self._value(value, wanted, key, offset))
            if isinstance(value, dict):  # The next table has a heading of its own.
                offset = self._find(key, offset + 1)
        return items

    def _find(self, key: str, offset: int) -> int:
        """The offset at which a key is first written from this offset on, or else this offset."""
        pattern = re.compile(rf'(?m)(?:^[ \t\[]*|[{{,] *)(?:\w+\.)*"?{re.escape(key)}"?[ \t]*[=.\]]')
        match = pattern.search(self._text, max(offset, 0))
        return match.start() if match else offset

    def _mistake(self, message: str, offset: int) -> InputError:
        line = 0 if offset == NOWHERE else self._text.count("\n", 0, offset) + 1
        return InputError(message, Place(self._file, line))


def _malformed(message: str, text: str, file: str) -> InputError:
    """The error for a message of tomllib, with its place and a remedy."""
    remedy = 'Write settings as name = "text", name = 1.5 or name = 2024-03-31.'
    place = Place(file)
    if position := re.search(r"\(at line (\d+), column (\d+)", message):
        line, column = map(int, position.groups())
        place = Place(file, line, column, text.split("\n")[line - 1])
        # Word processors and web pages put in quotation marks and spaces that look like plain ones.
        character = place.text[column - 1 : column]
        if not character.isascii():
            remedy = f"Replace the {unicodedata.name(character, 'character').lower()} here. {remedy}"
    elif "at end of document" in message:
        place = Place(file, text.rstrip().count("\n") + 1)
    return InputError(f"{message.partition(' (at')[0]}. {remedy}", place)
