"""Writes api.md from the docstrings of the public names. Run it after changing one: python docs/api.py"""

import inspect
import re
from pathlib import Path

import kb
import perception
import perception.dtw
import reasoning
from kb.recognition.timeline import Timeline
from kb.sparql.rules import rule_query
from kb.sparql.rules_facts import rule_facts

PAGE = Path(__file__).with_name("api.md")
OPENING = """\
# Python

Whatever `kb` does, a script or a notebook can do too. Start with a `Workspace`:

```python
>>> from pathlib import Path
>>> import kb
>>> report = kb.demo("simulated", days=4)
>>> workspace = kb.Workspace("simulated")
>>> workspace.recognise().instances.columns
['start', 'end', 'activity', 'degree', 'confidence']
```

Tables are polars data frames, and bad input raises `kb.InputError`. Each example below goes on from these lines,
with the name that it shows imported. Only the names on this page are public. It is
generated from their docstrings by `docs/api.py`.
"""


def public_names() -> dict[str, object]:
    """Everything that is public, by its full name, with `Workspace` and its timeline first."""
    names = {"kb.Workspace": kb.Workspace, "Timeline": Timeline}
    for package in (kb, reasoning, perception):
        for name in package.__all__:
            value = getattr(package, name)
            if value not in names.values():
                names[f"{package.__name__}.{name}"] = value
    for function in (perception.dtw.distances, rule_query, rule_facts):
        names[f"{function.__module__}.{function.__name__}"] = function
    return names


def members(value: object) -> dict[str, object]:
    """A class's public methods and properties that have an example."""
    candidates = vars(value) if inspect.isclass(value) else {}
    public = {name: getattr(value, name) for name in candidates if not name.startswith("_")}
    return {name: member for name, member in public.items() if ">>>" in (inspect.getdoc(member) or "")}


def call(name: str, value: object) -> str:
    """The name with its parameters and their defaults, if it takes any."""
    if not callable(value) or value is Timeline:
        return name
    parameters = []
    for parameter in inspect.signature(value).parameters.values():
        default = ... if inspect.isfunction(parameter.default) else parameter.default
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return name + str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def markdown(docstring: str) -> str:
    """The docstring with its parameters as a list, and its example as a block of code."""
    text, prompt, example = docstring.partition(">>>")
    text = re.sub(r"(?m)^Args:\n", "", text)
    text = re.sub(r"(?m)^    (\w+(?:, \w+)*): ", r"- `\1`: ", text)
    text = re.sub(r"(?m)^ {8}", "  ", text).strip()
    return f"{text}\n\n```python\n{prompt}{example}\n```" if prompt else text


def page() -> str:
    """The whole text of api.md."""
    sections = [OPENING]
    for name, value in public_names().items():
        sections.append(f"## {name}\n\n`{call(name, value)}`\n\n{markdown(inspect.getdoc(value))}\n")
        for member_name, member in members(value).items():
            title = f"{name.rpartition('.')[2]}.{member_name}"
            sections.append(f"### {title}\n\n`{call(member_name, member)}`\n\n{markdown(inspect.getdoc(member))}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
