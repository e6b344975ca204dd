"""Commands for those who edit ontologies and rules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import Json, app, counted, note, say, say_json, working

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
    json: Json = False,
) -> None:
    """Check ontologies, rules and data, with SHACL and lints."""
    from kb.files import write_whole

    with working("Validating"):
        found = kb.validate(*files, shapes=shapes or []) if files else kb.Workspace().validate(shapes=shapes or [])
    if output:
        write_whole(output, found.turtle())
    if json:
        say_json({"conforms": found.conforms, "results": found.results, "notes": found.notes})
    else:
        _tell(found.results)
    for remark in found.notes:
        note(f"note: {remark}")
    raise typer.Exit(found.violated)


def _tell(findings: "list[Finding]") -> None:
    from kb.ontology.terms import local_name

    groups: dict[tuple[str, str, str], list[Finding]] = {}
    for each in findings:
        groups.setdefault(
            (each.severity.lower(), each.component.removesuffix("ConstraintComponent"), each.message), []
        ).append(each)
    totals = dict.fromkeys(("violation", "warning"), 0)
    for (severity, component, message), group in groups.items():
        count = sum(1 + each.unlisted for each in group)
        totals[severity] = totals.get(severity, 0) + count
        say(f"{severity}: {message} [{component}]")
        for each in group[:SHOWN]:
            focus, value = (local_name(text) if "://" in text else text for text in (each.focus, each.value or ""))
            about = [focus] * (focus not in message and not focus.isdecimal()) + [f"found {value}"] * (
                value not in ("", focus)
            )
            say(f"  {each.source.removeprefix(f'{Path.cwd()}/')}  {', '.join(about)[:120]}".rstrip())
        if count > SHOWN:
            say(f"  and {count - SHOWN:,} more")
    say(", ".join(counted(count, severity) for severity, count in totals.items()) + ".")


@app.command("compile")
def compile_models(json: Json = False) -> None:
    """Check that the ontologies and every model compile."""
    models = kb.Workspace().compile()
    if json:
        return say_json(models)
    return say(
        "\n".join(f"{each['name']} (hash {each['hash']}): {each['instructions']} instructions" for each in models)
    )


@app.command()
def ask(files: Annotated[list[Path], typer.Argument(metavar="FILE…")], json: Json = False) -> None:
    """Answer the queries in a fuzzyDL file. Needs no workspace."""
    with working("Reasoning"):
        answers = kb.ask(*files)
    if json:
        say_json([each._asdict() for each in answers])
    else:
        say("\n".join(f"{each.query}  {each.answer}" for each in answers))
    raise typer.Exit(any(each.answer == "inconsistent" for each in answers))
