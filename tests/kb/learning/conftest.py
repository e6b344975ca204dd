import pytest

from kb.simulation.home import Simulation


@pytest.fixture(scope="module")
def simulated():
    return Simulation(days=10, seed=3)


@pytest.fixture
def labelled(workspace, write, simulated):
    workspace.ingest(write(simulated.readings.write_csv()), write(simulated.labels.write_csv(), "labels.csv"))
    return workspace
