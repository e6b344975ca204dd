"""The command that checks a workspace or files, and its findings as text."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import Json, Scheduler, app
from kb.cli.printing import counted, near, note, say, say_json, working

if TYPE_CHECKING:
    from kb.validation.findings import Finding

SHOWN = 5


@app.command()
def validate(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE…]", help="RDF or rule files to check alone.")
    ] = None,
    shapes: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="SHACL shapes; may be repeated.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the SHACL report.")
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop shapes after this; 60, or more on much data."),
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Check ontologies, rules and data, with SHACL and lints."""
    from kb.data.outputs import checked_output
    from kb.support.files import write_whole

    shapes = shapes or []
    with working("Validating"):
        if files:
            validation = kb.validate(*files, shapes=shapes, timeout=timeout)
        else:
            validation = kb.Workspace(scheduler=scheduler).validate(shapes=shapes, timeout=timeout)
    if output:
        write_whole(checked_output(output, *(files or []), *shapes, endings=[".ttl"]), validation.turtle())
    if json:
        say_json({"conforms": validation.conforms, "results": validation.results, "notes": validation.notes})
    else:
        _tell(validation.results)
    for remark in validation.notes:
        note(f"note: {remark}")
    raise typer.Exit(validation.violated)


def _tell(findings: "list[Finding]") -> None:
    """Prints each message once, with the first few places to which it applies, and then the totals."""
    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        component = finding.component.removesuffix("ConstraintComponent")
        groups.setdefault((finding.severity.lower(), component, finding.message), []).append(finding)
    totals = {"violation": 0, "warning": 0}
    for (severity, component, message), group in groups.items():
        count = sum(1 + finding.unlisted for finding in group)
        totals[severity] = totals.get(severity, 0) + count
        say(f"{severity}: {message} [{component}]")
        for finding in group[:SHOWN]:
            say(f"  {near(finding.source)}  {_subject(finding)[:120]}".rstrip())
        if count > SHOWN:
            say(f"  and {count - SHOWN:,} more")
    say(", ".join(counted(count, severity) for severity, count in totals.items()) + ".")


def _subject(finding: "Finding") -> str:
    """The finding's focus node and value, as far as its message and its line do not say them."""
    from kb.ontology.terms import local_name

    focus, value = (local_name(text) if "://" in text else text for text in (finding.focus, finding.value or ""))
    parts = []
    if focus not in finding.message and not focus.isdecimal():
        parts.append(focus)
    if value not in ("", focus):
        parts.append(f"found {value}")
    return ", ".join(parts)
