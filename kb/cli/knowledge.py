"""Commands that compile, reason on and convert ontologies and rules."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import Json, Output, app
from kb.cli.printing import near, note, say, say_json, working

if TYPE_CHECKING:
    from kb.ontology.entailment import Reasoning


@app.command("compile")
def compile_models(json: Json = False) -> None:
    """Compile every model, and write models and queries to build/queries as SPARQL."""
    models = kb.Workspace().compile()
    for model in models:
        if "note" in model:
            note(f"note: {model['name']} has no SPARQL query: {model['note']}")
    if json:
        say_json(models)
        return
    for model in models:
        say(f"{model['name']} (hash {model['hash']}): {model['instructions']} instructions")


@app.command()
def ask(files: Annotated[list[Path], typer.Argument(metavar="FILE…")], json: Json = False) -> None:
    """Answer the queries in a fuzzyDL file. Needs no workspace."""
    with working("Reasoning"):
        answers = kb.ask(*files, note=lambda remark: note(f"note: {remark}"))
    if json:
        say_json([answer._asdict() for answer in answers])
    else:
        say("\n".join(f"{query}  {answer}" for query, answer in answers))
    raise typer.Exit(any(answer == "inconsistent" for _, answer in answers))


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

    build = None
    if output:
        rdf_syntax(output)
        output = checked_output(output, file) if file else checked_output(output)
    elif not file:
        build = Build.of(kb.Workspace().root)
        output = build.path("inferred.owl")
    with working("Reasoning"):
        reasoning = kb.reason(file) if file else kb.Workspace().reason()
    if output and reasoning.consistent:
        with build.writing() if build else nullcontext():
            write_graph(reasoning.inferences, output)
        note(f"Wrote the inferences to {output}.")
    if json:
        say_json({name: value for name, value in vars(reasoning).items() if name != "inferences"})
    else:
        _tell(reasoning)
    raise typer.Exit(not reasoning.consistent or bool(reasoning.unsatisfiable))


def _tell(reasoning: "Reasoning") -> None:
    problems = {f"{name} can have no instance": causes for name, causes in reasoning.unsatisfiable.items()}
    if not reasoning.consistent:
        problems = {"Inconsistent": reasoning.explanation}
    for problem, causes in problems.items():
        say(f"{problem}, because:" if causes else problem)
        for cause in causes:
            say(f"  {cause.axiom}  [{near(cause.source)}]")
    if reasoning.consistent:
        say(f"Consistent. Unsatisfiable classes: {len(problems)}. Inferred axioms: {len(reasoning.inferred)}.")


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A new .fdl, .owl, .rdf, .ttl or .nt file.")],
    json: Json = False,
) -> None:
    """Convert between fuzzyDL and Fuzzy OWL 2, or between OWL syntaxes."""
    written = kb.convert(source, target)
    if json:
        say_json({"output": written})
        return
    if target.suffix.lower() == ".fdl" and "% Not converted" in written.read_text(encoding="utf-8"):
        note("note: fuzzyDL has no form for some axioms. They stand in the file as comments, and have no effect there.")
    message = f"Wrote {written}, without comments."
    folder = target.resolve().parent
    if folder == source.resolve().parent and folder.parent.name == "rules":
        message += f" Move {source.name} out: a model cannot hold both."
    say(message)
