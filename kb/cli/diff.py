"""The command that compares two versions of ontologies or rules."""

import re
from contextlib import suppress
from typing import Annotated

import typer

import kb
from kb.cli.app import (
    Json,
    app,
)
from kb.cli.printing import aligned, say, say_json, working

CONTEXT = 4  # Words that are shown on either side of a change.


@app.command()
def diff(
    before: Annotated[str, typer.Argument(metavar="A", help="A file, a model's folder or a git revision.")],
    after: Annotated[
        str | None, typer.Argument(metavar="[B]", help="For a revision, the files as they are by default.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the axioms and rules that differ, and how the timeline changes."""
    workspace = None
    with suppress(kb.InputError):
        workspace = kb.Workspace()
    with working("Comparing"):
        difference = kb.diff(before, after, workspace=workspace)
    if json:
        say_json(difference)
        return
    lines = [f"- {axiom}" for axiom in difference.removed]
    lines += [f"+ {axiom}" for axiom in difference.added]
    lines += [_changed(old, new) for old, new in difference.changed]
    say("\n".join(lines) or "No axiom or rule differs.")
    if difference.timeline:
        rows = [
            [f"{shift.home}: {shift.before} -> {shift.after}", f"{shift.minutes:,.0f}"] for shift in difference.timeline
        ]
        say("\n" + aligned([["timeline", "minutes"], *rows]))
    elif difference.timeline is not None:
        say("The timeline is the same.")


def _changed(old: str, new: str) -> str:
    """Both versions of a rule, without the long runs of words that they share."""
    from difflib import SequenceMatcher

    before, after = (re.findall(r"[\s()]*[^\s()]+|[\s()]+", text) for text in (old, new))
    for in_before, in_after, size in reversed(SequenceMatcher(None, before, after).get_matching_blocks()):
        if size > 3 * CONTEXT:
            before[in_before + CONTEXT : in_before + size - CONTEXT] = [" …"]
            after[in_after + CONTEXT : in_after + size - CONTEXT] = [" …"]
    return f"~ {''.join(before)}\n> {''.join(after)}"
