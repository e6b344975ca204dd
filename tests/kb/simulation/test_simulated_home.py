"""The simulated home."""

from kb.simulation.home import Simulation


def test_a_seed_fixes_the_data():
    first, again, other = (Simulation(days=2, seed=seed) for seed in (1, 1, 2))
    assert first.readings.equals(again.readings)
    assert first.labels.equals(again.labels)
    assert not first.readings.equals(other.readings)


def test_readings_are_in_order_and_each_on_has_its_off():
    readings = Simulation(days=3, seed=0).readings
    assert readings["time"].is_sorted()
    ons, offs = (sorted(readings.filter(value=value)["sensor"]) for value in ("on", "off"))
    assert ons == offs != []
