"""Rules as SPARQL give the evaluator's degrees."""

from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pyoxigraph
import pytest
from helpers import generators, homes
from helpers.routines import routine, without
from helpers.streams import GRADED, HORIZON, LEAVES, ROLES, START, ZONE, random_stream
from rdflib import Graph

import kb
from kb.ontology.terms import KERNEL, TIME
from kb.sparql.dataset import pieces
from kb.sparql.rules import MOST_BINDS, rule_query
from kb.sparql.rules_facts import recording_facts, rule_facts
from kb.sparql.scope import Scope
from kb.support.times import local, micros
from reasoning import spans
from reasoning.homes.domain import ORDER, WINDOW, Domain
from reasoning.homes.event_state import State
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.recognition.rules import RuleRecogniser

FACTS = "(instance s0 Door) (instance s1 Door 0.6) (related s1 s2 near 0.7) (related s0 s1 near)"


def view(workspace):
    return b"".join(text for _, text in pieces(Scope(workspace.root), ["readings", "events"]))


def on_oxigraph(query, tables, view=b""):
    store = pyoxigraph.Store()
    store.load(view, pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)
    for table in tables:
        store.load(table.triples(), pyoxigraph.RdfFormat.N_TRIPLES)
    return [(row["start"].value, row["activity"].value, float(row["degree"].value)) for row in store.query(query)]


def rows_of(answer):
    return [(start.isoformat(), *rest) for start, *rest in answer.table["start", "activity", "degree"].rows()]


def assert_same(rows, recogniser, recordings, seconds, span=spans.ALWAYS):
    keys = []
    degrees = []
    for recording in recordings:
        windows = Windows.by_clock(recording.start, recording.end, seconds * spans.SECOND)
        evidence = recogniser.window_degrees(recording, windows)
        evidence.degrees[evidence.blind, 0] = np.nan  # No data, so Idle has no degree to compare.
        inside = (windows.start < span[1]) & (windows.end > span[0])
        starts = [datetime.fromtimestamp(start / spans.SECOND, UTC) for start in windows.start[inside]]
        keys += [(start, name) for start in starts for name in recogniser.activities]
        degrees += evidence.degrees[inside].ravel().tolist()
    assert [(datetime.fromisoformat(start), name) for start, name, _ in rows] == keys
    queried = np.where(np.isnan(degrees), np.nan, [row[2] for row in rows])
    np.testing.assert_allclose(queried, degrees, atol=1e-6)
    assert np.nanstd(degrees) > 0


def random_case(seed, logic, count=20):
    """Uncertain readings, ties in time, a change of clocks, and for some seeds an outage or a span."""
    random = Random(seed)
    graded = {name: tuple(seconds * spans.SECOND for seconds in shape) for name, shape in GRADED.items()}
    individuals = {f"urn:sensor:{n}": f"s{n}" for n in range(3)}
    theory = generators.theory(logic) + parse(FACTS)
    domain = Domain(theory, ["Activity"], [], [], individuals, graded, dict.fromkeys(ORDER, HORIZON))
    stream = random_stream(random)
    if seed % 2:
        stream.state[[10, 30]] = State.UNAVAILABLE
    concepts = [generators.concept(random, WINDOW, LEAVES, ROLES, depth=3) for _ in range(count)]
    concepts += [c.Some(role, generators.concept(random, to, LEAVES, ROLES, depth=2)) for role, to in ROLES[WINDOW]]
    concepts.append(c.Some(c.Role("dayOfWeek"), c.Name("Low")))
    rules = [t.Definition(c.Name(f"A{n}"), concept) for n, concept in enumerate(concepts)]
    rules += [t.Inclusion(rule.name, c.Name("Activity")) for rule in rules]
    recogniser = RuleRecogniser(domain, t.Theory(tuple(rules)))
    recording = Recording(stream, START + seed % 3 * 100 * spans.SECOND, START + 30 * spans.MINUTE, ZONE)
    seconds = random.choice([30, 60, 150])
    span = (START + 13 * spans.MINUTE, START + 17 * spans.MINUTE) if seed % 4 > 1 else spans.ALWAYS
    return recogniser, recording, seconds, span


@pytest.mark.parametrize("logic", ["zadeh", "lukasiewicz"])
@pytest.mark.parametrize("seed", range(12))
def test_random_rules_on_uncertain_readings(seed, logic):
    recogniser, recording, seconds, span = random_case(seed, logic)
    facts = recording_facts("home", recogniser.domain, recording, seconds, span, {})
    assert_same(on_oxigraph(rule_query(recogniser, seconds), facts), recogniser, [recording], seconds, span)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    workspace = kb.Workspace(kb.demo(tmp_path_factory.mktemp("demo") / "home", days=3).parent)
    workspace.learn()
    return workspace


@pytest.mark.parametrize("model", ["home", "learned-1"])
def test_the_starter_and_learned_rules(simulated, model):
    [recognition] = simulated.recognise(model=model).recognitions
    home = recognition.home
    recogniser = recognition.recogniser
    span = home.recordings[0].start + 12 * spans.HOUR, home.recordings[0].start + 36 * spans.HOUR
    rows = rows_of(simulated.query(model, start=local(span[0], "UTC"), end=local(span[1], "UTC")))
    assert_same(rows, recogniser, home.recordings, 60, span)


def recognition_of(workspace, write, rules, readings=homes.NIGHT):
    workspace.ingest(write(readings))
    return workspace.recognise(model=homes.model(workspace, rules)).recognitions[0]


@pytest.mark.parametrize("seed", range(6))
def test_random_logs_through_the_rdf_view(workspace, write, seed):
    """The starter, on doubtful readings, intervals, outages, excluded time, a second home and a span."""
    random = Random(seed)

    def moment():
        return datetime(2024, 3, 1, 7, tzinfo=UTC) + timedelta(seconds=random.randrange(0, 7200, 10))

    def interval():
        start = moment()
        return f"{start},{start + timedelta(minutes=random.randrange(9))},sofa"

    sensors = ["bed", "toilet", "shower", "fridge", "kitchen motion", "front door"]
    words = ["on", "off"] * 8
    if seed % 2:
        words.append("unavailable")
    for home in ("a", "b"):
        rows = [
            f"{moment()},{random.choice(sensors)},{random.choice(words)},{random.choice([1, 1, 0.3, 0.8])}"
            for _ in range(120)
        ]
        intervals = [interval() for _ in range(8)]
        files = (
            write("\n".join(["time,sensor,value,certainty", *rows]), f"{home}.csv"),
            write("\n".join(["start,end,sensor", *intervals]), f"{home}-sofa.csv"),
        )
        workspace.ingest(*files, home=home)
    with (workspace.root / "kb.toml").open("a") as settings:
        settings.write("\n[[exclude]]\nstart = 2024-03-01T08:00:10\nend = 2024-03-01T08:00:40\n")
    bounds = ("2024-03-01T07:40:20", "2024-03-01T08:20:00") if seed > 1 else ("2024-01-01", "2025-01-01")
    span = tuple(micros(bound, "UTC") for bound in bounds)
    recognitions = workspace.recognise().recognitions
    recordings = [recording for recognition in recognitions for recording in recognition.home.recordings]
    rows = rows_of(workspace.query("home", start=bounds[0], end=bounds[1]))
    assert_same(rows, recognitions[0].recogniser, recordings, 60, span)


def test_a_degree_worked_by_hand(workspace, write):
    readings = "time,sensor,value,certainty\n2024-03-01 22:00:10,bed,on,0.6\n2024-03-01 22:01:40,bed,off,0.7\n2024-03-01 22:02:50,door,on,1"
    rules = "(define-concept Sleeping (0.5 (some hasActiveSensor (some attachedTo Bed))))"
    recognition = recognition_of(workspace, write, rules, readings)
    rows = on_oxigraph(rule_query(recognition.recogniser), rule_facts(recognition.home), view(workspace))
    # On to 0.6 at the first two middles, then to min(0.6, 1 − 0.7).
    assert [degree for _, name, degree in rows if name == "Sleeping"] == pytest.approx([0.3, 0.3, 0.15])


def test_a_server_gives_the_same_degrees(workspace, write, server):
    readings = "time,sensor,value,certainty\n2024-03-01 22:00:10,bed,on,0.6\n2024-03-01 22:01:40,bed,off,0.7\n2024-03-01 22:06:50,door,on,1"
    rules = "(define-concept Sleeping (w-sum (0.5 (some hasActiveSensor (some attachedTo Bed))) (0.4 (some inLast3Minutes Activated))))"
    recognition = recognition_of(workspace, write, rules, readings)
    update, query = server
    workspace.publish(update, windows=True)
    assert_same(
        rows_of(workspace.query("own", endpoint=query)), recognition.recogniser, recognition.home.recordings, 60
    )


def test_windows_of_two_lengths_share_a_store(workspace, write):
    recognition = recognition_of(
        workspace, write, "(define-concept Sleeping (some inLast10Minutes (some hasNextEvent *top*)))"
    )
    facts = [*rule_facts(recognition.home, 60), *rule_facts(recognition.home, 600)]
    for seconds in (60, 600):
        assert_same(
            on_oxigraph(rule_query(recognition.recogniser, seconds), facts, view(workspace)),
            recognition.recogniser,
            recognition.home.recordings,
            seconds,
        )


def test_recursion_is_refused_by_name_and_line(workspace, write):
    rules = "(define-concept Sleeping (some hasEvent Ends))\n(define-concept Ends (or Deactivated (some hasNextEvent Ends)))"
    with pytest.raises(t.Refusal, match=r"rules\.fdl:2\b.*Ends is defined by itself"):
        rule_query(recognition_of(workspace, write, rules).recogniser)


def test_recursion_among_sensors_is_worked_out_first(workspace, write):
    rules = (
        "(define-concept Sleeping (some hasActiveSensor Near))\n(define-concept Near (or Bed (some attachedTo Near)))"
    )
    recognition = recognition_of(workspace, write, rules)
    assert_same(
        on_oxigraph(rule_query(recognition.recogniser), rule_facts(recognition.home), view(workspace)),
        recognition.recogniser,
        recognition.home.recordings,
        60,
    )


def test_roles_nested_past_the_limit_are_refused(workspace, write):
    levels = [
        f"(define-concept L{n} (or (some hasNextEvent L{n + 1}) (some isFollowedByEvent L{n + 1})))" for n in range(30)
    ]
    rules = "\n".join(["(define-concept Sleeping (some hasEvent L0))", *levels, "(define-concept L30 Activated)"])
    with pytest.raises(t.Refusal, match=r"rules\.fdl:1\b.*too large.*Sleeping"):
        rule_query(recognition_of(workspace, write, rules).recogniser)


def test_the_longest_chain_runs_and_a_longer_one_is_refused(workspace, write):
    def with_terms(size):
        terms = " ".join(f"({1 / 2048} (>= hourOfDay {k / 100}))" for k in range(size))
        return recognition_of(workspace, write, f"(define-concept Sleeping (w-sum {terms}))")

    recognition = with_terms(MOST_BINDS - 10)
    span = (
        recognition.home.recordings[0].start + spans.HOUR * 119 // 60,
        recognition.home.recordings[0].start + spans.HOUR * 21 // 10,
    )
    rows = on_oxigraph(rule_query(recognition.recogniser), rule_facts(recognition.home, 60, span), view(workspace))
    assert_same(rows, recognition.recogniser, recognition.home.recordings, 60, span)
    with pytest.raises(t.Refusal, match="too large"):
        rule_query(with_terms(MOST_BINDS + 1).recogniser)


@pytest.mark.parametrize("name", ['a") } DROP ALL #', "back\\slash\nand line", "Ñ{x} ?k <urn:x>"])
def test_names_stay_text(name):
    recogniser, recording, seconds, _ = random_case(0, "zadeh", count=0)
    rules = t.Definition(c.Name(name), LEAVES[WINDOW][1]), t.Inclusion(c.Name(name), c.Name("Activity"))
    recogniser = RuleRecogniser(recogniser.domain, t.Theory(rules))
    rows = on_oxigraph(
        rule_query(recogniser, seconds),
        recording_facts("home", recogniser.domain, recording, seconds, spans.ALWAYS, {}),
    )
    assert name in recogniser.activities
    assert_same(rows, recogniser, [recording], seconds)


def test_a_fault_is_seen_by_rules_but_is_no_event_of_the_view(workspace, write):
    rows = without(routine(), "05 08:00", "2025", "bed")
    workspace.ingest(write("time,sensor,value\n" + "".join(",".join(row) + "\n" for row in sorted(rows))))
    span = {"start": "2024-04-04T21:00", "end": "2024-04-05T08:30"}
    timeline = workspace.recognise(**span)
    [recognition] = timeline.recognitions
    home = recognition.home
    assert any((recording.stream.state == State.FAULTY).any() for recording in home.recordings)
    assert_same(rows_of(workspace.query("home", **span)), recognition.recogniser, home.recordings, 60, recognition.span)
    count = sum("2024-04-04 21:00" <= time < "2024-04-05 08:30" for time, _, _ in rows)
    assert workspace.query("SELECT ?e ?n { ?e kernel:position ?n }", **span).table.height == count
    exported = Graph().parse(workspace.export_owl(timeline, "day.ttl"))
    gaps = [(f"{start:%Y-%m-%d %H:%M}", f"{end:%Y-%m-%d %H:%M}") for start, end in timeline.gaps.rows()]
    count -= sum(start <= time < end for time, _, _ in rows for start, end in gaps)  # Those windows are not exported.
    assert len(set(exported.objects(None, KERNEL.hasEvent))) == len(set(exported.subjects(TIME.occurredAt))) == count
    entries = [table for table in rule_facts(home, 60, recognition.span) if "microseconds" in table.rows.columns]
    # The three days before lie within the horizon of lastChange, but nearer events hide them.
    assert entries[0].rows["microseconds"].min() > micros("2024-04-04", "UTC")
