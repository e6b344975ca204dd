"""Class expression learning on SML-Bench: the speed of CELOE beside Ontolearn's, and ten-fold F1.

Usage: expressions.py speed PYTHON [SECONDS], where PYTHON has ontolearn 0.11.0, and each side searches for SECONDS
       expressions.py accuracy [SEED]
"""

import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from census import census_of
from harness import cpu_timed, data, peer_answer
from rdflib import OWL, RDF

from kb.description.assertions import Assertions
from kb.description.examples import read_examples
from kb.ontology.loading import load
from reasoning.expressions.learner import cross_validate, learn

TIMED = ("family/Aunt", "lymphography/1", "mammographic/1", "carcinogenesis/1")
SCORED = ("family/Cousin", "family/Uncle", *TIMED, "mutagenesis/230", "mutagenesis/42")
LEAKS = {"mutagenesis": ["act"]}  # Properties that give the label away.
COUNTS = {"tests": "tests", "expressions": "distinct expressions", "extensions": "distinct extensions"}


def problem(name):
    """A problem's assertions, and the files of its positive and negative examples."""
    task, lists = name.split("/")
    folder = data() / "sml-bench" / task
    graph = load(next(folder.glob("*.owl*"))).documents[0].graph
    files = [folder / "lp" / lists / file for file in ("pos.txt", "neg.txt")]
    return Assertions(graph, LEAKS.get(task, ())), files


def our_search(assertions, files, limit):
    """The CPU seconds, counts and F1 of kb's CELOE. The counting is done in a second run, which is not timed."""
    examples = read_examples(assertions, *files)
    learn(assertions.facts, *examples, "celoe", expressions=1)  # Loads the kernels.
    learned, seconds = cpu_timed(lambda: learn(assertions.facts, *examples, "celoe", limit))
    census = census_of(assertions.facts, *examples, learned.tested)
    return {
        "seconds": seconds,
        "tests": learned.tested,
        "expressions": len(census.expressions),
        "extensions": len(census.extensions),
        "f1": learned.best[0].f1,
    }


def peer_search(python, assertions, files, limit):
    """The same of Ontolearn's CELOE, which sees only individuals that are declared."""
    for individual in assertions.individuals:
        assertions.graph.add((individual, RDF.type, OWL.NamedIndividual))
    with TemporaryDirectory() as folder:
        ontology = Path(folder, "ontology.owl")
        assertions.graph.serialize(ontology, format="xml")
        return peer_answer(python, "celoe.py", ontology, *files, str(limit), folder=folder)


def speed(python, seconds="2"):
    limit = int(seconds)
    ratios = {count: [] for count in COUNTS}
    for name in TIMED:
        assertions, files = problem(name)
        ours = our_search(assertions, files, limit)
        theirs = peer_search(python, assertions, files, limit)
        print(f"{name}, kb and Ontolearn: {ours['seconds']:.2f} and {theirs['seconds']:.2f} s of CPU time")
        print(f"  F1 on the examples: {ours['f1']:.3f} and {theirs['f1']:.3f}")
        for count, title in COUNTS.items():
            our_rate = ours[count] / ours["seconds"]
            their_rate = theirs[count] / theirs["seconds"]
            ratios[count].append(our_rate / their_rate)
            print(f"  {title} a second: {our_rate:,.0f} and {their_rate:,.1f}, {ratios[count][-1]:,.0f}×", flush=True)
    for count, title in COUNTS.items():
        print(f"geometric mean, {title}: {geometric_mean(ratios[count]):,.0f}×")


def accuracy(seed="0"):
    for name in SCORED:
        assertions, files = problem(name)
        positives, negatives = read_examples(assertions, *files)
        f1, right = cross_validate(assertions.facts, positives, negatives, 10, seed=int(seed))
        share = len(positives) / (len(positives) + len(negatives))
        top_f1 = 2 * share / (1 + share)
        print(f"{name}: F1 {f1:.3f}, accuracy {right:.3f}; ⊤ has {top_f1:.3f}, {share:.3f}", flush=True)


if __name__ == "__main__":
    {"speed": speed, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:])
