"""Commands for those who edit ontologies and rules."""

import re
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import Json, Output, Scheduler, aligned, app, counted, note, say, say_json, working

if TYPE_CHECKING:
    from kb.validation.findings import Finding

SHOWN = 5
CONTEXT = 4  # Words.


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

    with working("Validating"):
        check = partial(kb.validate, *files) if files else kb.Workspace(scheduler=scheduler).validate
        found = check(shapes=shapes or [], timeout=timeout)
    if output:
        write_whole(checked_output(output, *files or [], *shapes or [], endings=[".ttl"]), found.turtle())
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
            say(f"  {_near(each.source)}  {', '.join(about)[:120]}".rstrip())
        if count > SHOWN:
            say(f"  and {count - SHOWN:,} more")
    say(", ".join(counted(count, severity) for severity, count in totals.items()) + ".")


@app.command("compile")
def compile_models(json: Json = False) -> None:
    """Compile every model, and write models and queries to build/queries as SPARQL."""
    models = kb.Workspace().compile()
    for each in (each for each in models if "note" in each):
        note(f"note: {each['name']} has no SPARQL query: {each['note']}")
    if json:
        return say_json(models)
    return say(
        "\n".join(f"{each['name']} (hash {each['hash']}): {each['instructions']} instructions" for each in models)
    )


@app.command()
def ask(files: Annotated[list[Path], typer.Argument(metavar="FILE…")], json: Json = False) -> None:
    """Answer the queries in a fuzzyDL file. Needs no workspace."""
    with working("Reasoning"):
        answers = kb.ask(*files, note=lambda remark: note(f"note: {remark}"))
    if json:
        say_json([each._asdict() for each in answers])
    else:
        say("\n".join(f"{each.query}  {each.answer}" for each in answers))
    raise typer.Exit(any(each.answer == "inconsistent" for each in answers))


@app.command()
def reason(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An ontology; the workspace's by default.")
    ] = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Check consistency with HermiT, explain what is unsatisfiable, and write the inferences."""
    from kb.data.outputs import checked_output
    from kb.ontology.graph_files import rdf_syntax, write_graph
    from kb.support.build import Build

    build = None if file or output else Build.of(kb.Workspace().root)
    if output:
        rdf_syntax(output)
        output = checked_output(output, *filter(None, [file]))
    with working("Reasoning"):
        found = kb.reason(file) if file else kb.Workspace().reason()
    output = build.path("inferred.owl") if build else output
    if output and found.consistent:
        with build.writing() if build else nullcontext():
            write_graph(found.inferences, output)
        note(f"Wrote the inferences to {output}.")
    if json:
        say_json({name: value for name, value in vars(found).items() if name != "inferences"})
    else:
        problems = {f"{name} can have no instance": causes for name, causes in found.unsatisfiable.items()}
        for problem, causes in (problems if found.consistent else {"Inconsistent": found.explanation}).items():
            say(
                "\n".join(
                    [
                        problem + ", because:" * bool(causes),
                        *(f"  {each.axiom}  [{_near(each.source)}]" for each in causes),
                    ]
                )
            )
        if found.consistent:
            say(f"Consistent. Unsatisfiable classes: {len(problems)}. Inferred axioms: {len(found.inferred)}.")
    raise typer.Exit(not found.consistent or bool(found.unsatisfiable))


def _near(source: str) -> str:
    return source.removeprefix(f"{Path.cwd()}/")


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
        found = kb.diff(before, after, workspace=workspace)
    if json:
        return say_json(found)
    lines = [*(f"- {each}" for each in found.removed), *(f"+ {each}" for each in found.added)]
    say("\n".join([*lines, *(_changed(*pair) for pair in found.changed)]) or "No axiom or rule differs.")
    if found.timeline:
        rows = [[f"{each.home}: {each.before} -> {each.after}", f"{each.minutes:,.0f}"] for each in found.timeline]
        return say("\n" + aligned([["timeline", "minutes"], *rows]))
    return None if found.timeline is None else say("The timeline is the same.")


def _changed(old: str, new: str) -> str:
    """Long runs of words that both have are left out."""
    from difflib import SequenceMatcher

    before, after = (re.findall(r"[\s()]*[^\s()]+|[\s()]+", each) for each in (old, new))
    for first, second, size in reversed(SequenceMatcher(None, before, after).get_matching_blocks()):
        if size > 3 * CONTEXT:
            for words, at in ((before, first), (after, second)):
                words[at + CONTEXT : at + size - CONTEXT] = [" …"]
    return f"~ {''.join(before)}\n> {''.join(after)}"


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A new .fdl, .owl, .rdf, .ttl or .nt file.")],
    json: Json = False,
) -> None:
    """Convert between fuzzyDL and Fuzzy OWL 2, or between OWL syntaxes."""
    written = kb.convert(source, target)
    if json:
        return say_json({"output": written})
    twice = target.resolve().parent == source.resolve().parent and target.resolve().parent.parent.name == "rules"
    if target.suffix.lower() == ".fdl" and "% Not converted" in written.read_text(encoding="utf-8"):
        note("note: fuzzyDL has no form for some axioms. They stand in the file as comments, and have no effect there.")
    return say(f"Wrote {written}, without comments." + f" Move {source.name} out: a model cannot hold both." * twice)
