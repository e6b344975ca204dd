"""The CAD-120 rules on windows of ten graded sub-activities, against fuzzy-dl-owl2 and a loop written for them.

Usage: evaluator.py [PYTHON], where PYTHON is an interpreter with fuzzy-dl-owl2 1.0.35 and mip 3.0.0.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import numba
import numpy as np
from harness import best, compare, data

import kb
from kb.rule_files import read_rules
from reasoning.language import concepts as c
from reasoning.language.theory import Definition
from reasoning.recognition.rules import subclasses
from reasoning.recognition.sub_activities import SubActivity, SubActivityRules

PEER = """
import json, sys, time
from fuzzy_dl_owl2.fuzzydl.parser.dl_parser_fast import DLParserFast
start = time.perf_counter()
base, queries = DLParserFast.get_kb(sys.argv[1])
base.solve_kb()
answers = [query.solve(base).get_solution() for query in queries]
print(json.dumps([time.perf_counter() - start, answers]))
"""


def window(rules, random):
    objects = [name for name in rules.objects if len(subclasses(THEORY, name)) == 1]

    def degree():
        return round(random.uniform(0.3, 1), 2)

    return [
        SubActivity(
            {random.choice(rules.kinds): degree()},
            {o: degree() for o in random.sample(objects, random.randint(1, 2))},
            degree(),
        )
        for _ in range(10)
    ]


def as_abox(rules, steps):
    lines = ["(instance user User)", *(f"(instance user Rule{n})" for n in range(1, 11))]
    for i, step in enumerate(steps):
        lines.append(f"(related user s{i} performsSubActivity {step.certainty})")
        lines += [f"(instance s{i} {kind} {degree})" for kind, degree in step.kinds.items()]
        lines += [
            f"(instance o{name} {name}) (related s{i} o{name} usesObject {d})" for name, d in step.objects.items()
        ]
    return "\n".join(lines + [f"(min-instance? user (some performsActivity {name}))" for name in rules.activities])


def dedicated_loop(rules):
    """Straight-line code for these rules alone: one pass over the steps, with every degree in a local variable."""
    defined = {each.name.name: each.concept for each in THEORY.of(Definition)}
    sums = {defined[f"consequent{n}"].operands[1].operand.name: defined[f"antecedent{n}"] for n in range(1, 11)}
    groups, tests = {}, {}
    for name in {operand.name for total in sums.values() for operand in total.operands}:
        kind, *classes = (part.name for part in c.walk(defined[name].operands[1]) if isinstance(part, c.Name))
        members = frozenset(each for root in classes for each in subclasses(THEORY, root))
        used = f", u{groups.setdefault(members, len(groups))}" if classes else ""
        tests[name] = f"min(certainty[s], kinds[{rules.kinds.index(kind)}, s]{used})"
    member = np.array([[float(name in members) for members in groups] for name in rules.objects])
    source = [
        "def loop(steps, certainty, kinds, uses, objects, sureness, member):",
        f" out = np.empty((len(steps) - 1, {len(sums)}))",
        " for w in range(len(steps) - 1):",
        f"  {' = '.join(tests)} = 0.0",
        "  for s in range(np.uint64(steps[w]), np.uint64(steps[w + 1])):",
        f"   {' = '.join(f'u{g}' for g in groups.values())} = 0.0",
        "   for e in range(np.uint64(uses[s]), np.uint64(uses[s + np.uint64(1)])):",
        *(f"    u{g} = max(u{g}, min(sureness[e], member[np.uint64(objects[e]), {g}]))" for g in groups.values()),
        *(f"   {name} = max({name}, {test})" for name, test in tests.items()),
        *(
            f"  out[w, {i}] = "
            + " + ".join(f"{w} * {x.name}" for w, x in zip(sums[a].weights, sums[a].operands, strict=True))
            for i, a in enumerate(rules.activities)
        ),
        " return out",
    ]
    exec("\n".join(source), scope := {"np": np})
    loop = numba.njit(scope["loop"])
    return lambda batch: loop(batch.performs.offsets, batch.performs.degrees, batch.kinds, *batch.uses, member)


FILE = data() / "cad120/rules/repaired.fdl"
THEORY = read_rules(FILE)
rules, random = SubActivityRules(THEORY), Random(0)
windows = [window(rules, random) for _ in range(100_000)]
batch, loop = rules.batch(windows), dedicated_loop(rules)
assert np.allclose(rules.bulk(batch), loop(batch))
bulk = best(lambda: rules.bulk(batch), 7)
compare(
    f"100,000 windows ({len(windows) / bulk:,.0f} a second)", bulk, "a dedicated loop", best(lambda: loop(batch), 7)
)
single = best(lambda: [rules.degrees(each) for each in windows[:2000]]) / 2000
print(f"One window: {single * 1e6:.0f} µs")
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "CONFIG.ini").write_text("[DEFAULT]\nmilpProvider = mip\n")
    file, theirs, asked = Path(folder, "window.fdl"), [], []
    for steps in windows[:5] if sys.argv[1:] else []:
        file.write_text(FILE.read_text() + as_abox(rules, steps))
        output = subprocess.check_output([sys.argv[1], "-c", PEER, file], cwd=folder, text=True)
        seconds, answers = json.loads(output.splitlines()[-1])
        assert np.allclose(answers, list(rules.degrees(steps).values()), atol=1e-3)
        assert np.allclose(answers, [each.answer for each in kb.ask(file)], atol=1e-3)
        theirs.append(seconds)
        asked.append(best(lambda: kb.ask(file)))
    if theirs:
        compare("One window", single, "fuzzy-dl-owl2, with the same answers", np.median(theirs))
        compare("kb.ask on the file", np.median(asked), "fuzzy-dl-owl2", np.median(theirs))
