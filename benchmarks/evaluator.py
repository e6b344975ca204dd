"""The CAD-120 rules on simulated windows of ten graded sub-activities, against fuzzy-dl-owl2, in CPU time.

Usage: evaluator.py [PYTHON], where PYTHON is an interpreter with fuzzy-dl-owl2 1.0.35 and mip 3.0.0.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
from dedicated_loop import dedicated_loop
from harness import KB, PEERS, best_cpu, compare, data, peer_answer, run

import kb
from kb.ontology.rule_files import read_rules
from reasoning.language.theory import subclasses
from reasoning.recognition.sub_activities import SubActivity, SubActivityRules

WINDOWS = 100_000
SINGLE_WINDOWS = 2000
FILES = 5


def simulated_windows(theory, rules):
    """Windows of ten sub-activities, each of which uses one or two objects."""
    random = Random(0)
    objects = [name for name in rules.objects if len(subclasses(theory, name)) == 1]

    def degree():
        return round(random.uniform(0.3, 1), 2)

    def step():
        kinds = {random.choice(rules.kinds): degree()}
        used = {name: degree() for name in random.sample(objects, random.randint(1, 2))}
        return SubActivity(kinds, used, degree())

    return [[step() for _ in range(10)] for _ in range(WINDOWS)]


def as_fuzzydl(rules, window):
    """The window's assertions, and a query for each activity."""
    lines = ["(instance user User)"]
    lines += [f"(instance user Rule{number})" for number in range(1, 11)]
    for number, step in enumerate(window):
        lines.append(f"(related user s{number} performsSubActivity {step.certainty})")
        lines += [f"(instance s{number} {kind} {degree})" for kind, degree in step.kinds.items()]
        for name, degree in step.objects.items():
            lines.append(f"(instance o{name} {name}) (related s{number} o{name} usesObject {degree})")
    lines += [f"(min-instance? user (some performsActivity {name}))" for name in rules.activities]
    return "\n".join(lines)


def compare_files(python, rule_text, rules, windows):
    """Prints the median times from a file to its answers, which must be the same on both sides."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "CONFIG.ini").write_text("[DEFAULT]\nmilpProvider = mip\n")
        file = Path(folder, "window.fdl")
        for window in windows:
            file.write_text(rule_text + as_fuzzydl(rules, window))
            peer = peer_answer(python, "fuzzydl.py", file, folder=folder)
            assert np.allclose(peer["answers"], list(rules.degrees(window).values()), atol=1e-3)
            assert np.allclose(peer["answers"], [result.answer for result in kb.ask(file)], atol=1e-3)
            our_call = best_cpu(lambda: kb.ask(file))
            our_process = run([*KB, "ask", file]).cpu
            their_process = run([Path(python).absolute(), PEERS / "fuzzydl.py", file], folder).cpu
            times.append((our_call, peer["seconds"], our_process, their_process))
    our_call, their_call, our_process, their_process = np.median(times, axis=0)
    compare("A file to its answers, kb.ask", our_call, "fuzzy-dl-owl2", their_call)
    compare("The same as a whole process, kb ask", our_process, "fuzzy-dl-owl2's process", their_process)


def main(python=None):
    file = data() / "cad120/rules/repaired.fdl"
    theory = read_rules(file)
    rules = SubActivityRules(theory)
    windows = simulated_windows(theory, rules)
    if python:
        compare_files(python, file.read_text(), rules, windows[:FILES])

    single = best_cpu(lambda: [rules.degrees(window) for window in windows[:SINGLE_WINDOWS]]) / SINGLE_WINDOWS
    print(f"Compiled rules, one window a call: {single * 1e6:.0f} µs")

    batch = rules.batch(windows)
    loop = dedicated_loop(theory, rules)
    assert np.allclose(rules.bulk(batch), loop(batch))
    ours = best_cpu(lambda: rules.bulk(batch), 7)
    theirs = best_cpu(lambda: loop(batch), 7)
    compare(f"Compiled rules in bulk ({WINDOWS / ours:,.0f} windows a second)", ours, "a dedicated loop", theirs)


if __name__ == "__main__":
    main(*sys.argv[1:])
