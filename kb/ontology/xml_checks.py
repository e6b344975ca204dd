"""XML is checked as it streams by, before any parser builds something from it."""

from pathlib import Path
from xml.parsers import expat

from perception.errors import InputError, Place

MAX_NESTING = 200
MAX_EXPANSION = 10  # Of entities, which old Protégé files use for namespaces.
REMEDY = "Mend this line, or save the file again from Protégé."


def checked_root(text: str, path: Path) -> tuple[str, dict[str, str]]:
    """The root's tag and attributes, named as `namespace name`.

    Expat bounds the expansion of entities too, but more loosely than the parsers after it can bear.
    """
    parser = expat.ParserCreate(namespace_separator=" ")
    stripped = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(stripped))
    characters_left = MAX_EXPANSION * len(text)
    open_tags: list[str] = []
    roots = []

    def refusal(message: str) -> InputError:
        return InputError(message, Place(str(path), parser.CurrentLineNumber + skipped_lines))

    def spend(*parts: str) -> None:
        """Counts characters of the expanded text against the limit."""
        nonlocal characters_left
        characters_left -= sum(map(len, parts))
        if characters_left < 0:
            raise refusal(
                f"its entities expand it over {MAX_EXPANSION} times, the limit of amplification. Write them out."
            )

    def enter(tag: str, attributes: dict[str, str]) -> None:
        spend("<a/>", *attributes.values())
        if not open_tags:
            roots.append((tag, attributes))
        open_tags.append(tag)
        if len(open_tags) > MAX_NESTING:
            raise refusal("is nested too deeply to read. Give inner expressions names.")

    parser.StartElementHandler = enter
    parser.CharacterDataHandler = spend
    parser.EndElementHandler = lambda tag: open_tags.pop()
    try:
        parser.Parse(stripped, True)
    except expat.ExpatError as error:
        raise refusal(f"XML: {expat.ErrorString(error.code)}. {REMEDY}") from None
    return roots[0]
