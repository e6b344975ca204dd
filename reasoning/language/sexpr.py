"""Reads S-expressions, and keeps the file, line and column of each for error messages."""

import re
from typing import NamedTuple

from perception.errors import InputError, Place

MAX_NESTING = 64
BLANK = r"\s\u200b\ufeff"  # With the invisible marks that pasting and joining files leave behind.
BARE = rf"""[^{BLANK}()\[\]{{}},"“”„%#]+"""
TOKEN = re.compile(rf"""[%#].*|"(?:[^"\\]|\\.)*+"|[“”„](?:[^“”\\]|\\.)*+[“”]|{BARE}|[^{BLANK},]""")
QUOTES = '"“”„'  # Word processors curl them.
CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Form(NamedTuple):
    """An atom, or a bracketed list, whose `text` is then its opening bracket."""

    text: str
    place: Place
    items: "list[Form] | None" = None
    quoted: bool = False

    def __str__(self) -> str:
        if self.items is None:
            return quote(self.text)
        return f"{self.text}{' '.join(map(str, self.items))}{CLOSERS[self.text]}"


def quote(name: str) -> str:
    """The name as one atom: in quotation marks if it holds a space, a bracket or another special character."""
    if re.fullmatch(BARE, name):
        return name
    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"\s", " ", name)) + '"'


def read_forms(text: str, file: str) -> list[Form]:
    """The top-level forms of the text. Raises `InputError` at an unmatched bracket or quotation mark."""
    top: list[Form] = []
    unclosed: list[Form] = []
    items = top
    for number, line in enumerate(text.split("\n"), 1):
        for match in TOKEN.finditer(line):
            token = match[0]
            place = Place(file, number, match.start() + 1, line)
            if token in CLOSERS:
                if len(unclosed) == MAX_NESTING:
                    raise InputError(f"nested more than {MAX_NESTING} deep. Give the inner part a name.", place)
                inner: list[Form] = []
                items.append(Form(token, place, inner))
                unclosed.append(items[-1])
                items = inner
            elif token in ")]}":
                if not unclosed or CLOSERS[unclosed.pop().text] != token:
                    raise InputError(f"this {token} closes nothing. Remove it, or add what it should close.", place)
                items = (unclosed[-1].items or []) if unclosed else top
            elif token in QUOTES:
                raise InputError("this quotation mark is not closed on its line.", place)
            elif token[0] in QUOTES:
                items.append(Form(re.sub(r"\\(.)", r"\1", token[1:-1]), place, quoted=True))
            elif token[0] not in "%#":
                items.append(Form(token, place))
    if unclosed:
        raise InputError(f"this bracket is never closed. Add a {CLOSERS[unclosed[0].text]}.", unclosed[0].place)
    return top
