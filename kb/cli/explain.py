"""The command that gives the reasons for a result, and those reasons as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import kb
from kb.cli.app import DecoderName, Home, Json, Method, ModelName, app
from kb.cli.printing import listed, say, say_json, working
from kb.cli.results import model_used

if TYPE_CHECKING:
    from kb.recognition.explanation import Candidate, Explanation, Observation, TermReason

INDENT = " " * 20


@app.command()
def explain(
    time: Annotated[list[str], typer.Argument(metavar="TIME", help="As 2024-03-31T14:05, or RECORDING[:FRAME].")],
    home: Home = None,
    method: Method = "rules",
    model: ModelName = None,
    decoder: DecoderName = None,
    json: Json = False,
) -> None:
    """Show why an activity is recognised at a time."""
    with working("Recognising"):
        explanations = kb.Workspace().explain(" ".join(time), home=home, method=method, model=model, decoder=decoder)
    if json:
        say_json(explanations if len(explanations) > 1 else explanations[0])
    else:
        say("\n\n".join("\n".join(_lines(explanation)) for explanation in explanations))


def _lines(explanation: "Explanation") -> Iterator[str]:
    yield _headline(explanation)
    if explanation.labels:
        yield f"Labelled as: {', '.join(explanation.labels)}"
    if explanation.unavailable:
        yield f"Unavailable, so no evidence either way: {', '.join(explanation.unavailable)}"
    if explanation.filters:
        yield "\nFilters, with the ratio of each candidate:"
    for step in explanation.filters:
        yield f"  {step.name}: kept {_ratios(step.kept) or 'none'}"
        if step.dropped:
            yield f"    dropped {_ratios(step.dropped)}"
    if explanation.result and explanation.runner_up:
        yield from _candidate_lines("\n", explanation.result)
        yield from _candidate_lines("\nRunner-up: ", explanation.runner_up)
        if explanation.runner_up.degree > explanation.result.degree:
            yield "\nThe runner-up leads here. The decoder overrules it for rare activities, and to avoid fragments."
    yield f"\n{model_used(explanation.model)}"


def _headline(explanation: "Explanation") -> str:
    text = explanation.recording or f"{explanation.time:%Y-%m-%d %H:%M}"
    if explanation.actor:
        text += f", resident {explanation.actor}"
    text += f": {explanation.activity or 'no data'}"
    if explanation.start and explanation.end and not explanation.recording:
        text += f", from {explanation.start:%H:%M} to {explanation.end:%H:%M}"
    return text


def _ratios(candidates: dict[str, float]) -> str:
    return listed([f"{name} {ratio:.2f}" for name, ratio in candidates.items()])


def _candidate_lines(title: str, candidate: "Candidate") -> Iterator[str]:
    scores = f"confidence {candidate.confidence:.0%}, degree {candidate.degree:.3f}"
    yield f"{title}{candidate.activity}: {scores}, {candidate.kind}"
    if bounds := candidate.belief:
        yield f"  belief {bounds.belief:.3f}, plausibility {bounds.plausibility:.3f}, conflict {bounds.conflict:.4f}"
        if bounds.conflict >= 1:
            yield "  The conflict is total, so the evidence says nothing for or against."
    for term in candidate.terms:
        yield from _term_lines(term)


def _term_lines(term: "TermReason") -> Iterator[str]:
    yield f"  {term.weight * term.degree:.3f} of {term.weight:.3f}  {term.reading}"
    if term.degree > 0:
        observations = (seen for condition in term.conditions for seen in condition.observations)
        # Two conditions may rest on one reading.
        yield from dict.fromkeys("\n".join(_observation_lines(seen, INDENT)) for seen in observations)
    weak = [condition.reading for condition in term.conditions if condition.degree < 0.5]
    if weak and len(term.conditions) > 1:
        yield f"{INDENT}missing or weak: {'; '.join(weak)}"


def _observation_lines(seen: "Observation", indent: str) -> Iterator[str]:
    """A reading with its file and line, or a derived event with its rule and premises."""
    text = f"{seen.time:%H:%M:%S} {seen.sensor} {seen.value}"
    if seen.frame is not None:
        text = f"frame {seen.frame} {seen.sensor}"
    if seen.certainty < 1:
        text += f" (certainty {seen.certainty:.2f})"
    yield f"{indent}{text}  [{seen.source}]"
    if seen.premises:
        yield f"{indent}  by {seen.rule}"
    for premise in seen.premises:
        yield from _observation_lines(premise, f"{indent}  ")
