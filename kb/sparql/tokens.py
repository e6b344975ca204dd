"""A query's tokens, and its outline: a text with one character for each token.

rdflib's algebra would tell the same more exactly, but its parser takes 160 ms to import, 20 to 45 ms for a short query
and 2 s for that of the starter model. Every query pays for what is here, and it must also bear text that does not
parse. So the few patterns that matter are looked for in the outline, whose letters are:

    v  a variable                 S  SELECT or BY          D  DESCRIBE or BASE
    i  an IRI or prefixed name    V  VALUES                a  the keyword `a`
    l  a literal                  P  PREFIX                k  any other word

A sign stands for itself. The outline of `SELECT ?s { ?s a kernel:Event }` is `Sv{vai}`.
"""

import re

Token = re.Match[str]
# Each group is named by its letter in the outline.
TOKEN = re.compile(
    r"""(?P<comment>\#[^\n\r]*)
    |(?P<l>
        "{3}(?:[^"\\]|\\.|"(?!""))*+"{3} | '{3}(?:[^'\\]|\\.|'(?!''))*+'{3}  # A long string.
        | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'                        # A short one.
        | \d++(?:\.\d+)?(?:e[+-]?\d+)?
        | (?:true|false)\b(?![-:])
    )
    |(?P<i>
        <[^<>"{}|^`\x00-\x20]*+>
        | (?:[^\W\d][\w.-]{0,99}+)?:(?:[\w:%-]|\\.|\.+(?=[\w:%-]))*+         # A prefixed name, which no dot ends.
    )
    |(?P<v>[?$]\w+)
    |(?P<k>\w+)
    |\S""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
KEYWORDS = {"a": "a", "select": "S", "by": "S", "values": "V", "describe": "D", "base": "D", "prefix": "P"}

# Patterns in an outline.
PREFIX_DECLARATION = re.compile("Pii")
TYPED_LITERAL = re.compile(r"l\^\^i")
ONE_VARIABLES_VALUES = re.compile(r"Vv\{[^{}]*\}")
VARIABLE_LIST = re.compile(r"Sk?v+|V\(v*\)")  # As in SELECT DISTINCT ?a ?b ?c, which is no triple.
UNNAMED_TERM = re.compile(
    r"""[vil;\[\]] v [vila\[(<+-]  # A variable between a subject and an object.
    | a (?!i(?!,))                 # `a` before anything but one named class.
    | \^ \(? a                     # `a` backwards, with the class as its subject.
    | ! \(? [ia^]                  # A negated set of properties.
    | D                            # DESCRIBE gives any property, and BASE allows relative IRIs.
    """,
    re.VERBOSE,
)


def tokens_of(text: str) -> list[Token]:
    """The tokens, without comments."""
    return [token for token in TOKEN.finditer(text) if token.lastgroup != "comment"]


def letter_of(token: Token) -> str:
    """The token's character in the outline."""
    if token.lastgroup == "k":
        return KEYWORDS.get(token[0].lower(), "k")
    return token.lastgroup or token[0]


def matches_unnamed_terms(outline: str) -> bool:
    """Whether the query may match properties or classes that it does not name. In doubt, it may."""
    return UNNAMED_TERM.search(VARIABLE_LIST.sub("k", outline)) is not None
