"""`kb impute`: turns the filling of gaps on or off."""

from pathlib import Path

from kb.data.fleet import Fleet
from kb.data.imputed import Imputed, summary, switch


def impute(root: Path, home: str | None, remove: bool) -> list[Imputed]:
    """How many readings each home has and gains, once imputation is on or, with `remove`, off."""
    switch(root, Fleet.of(root, home).names, not remove)
    fleet = Fleet.of(root, home)
    return [summary(fleet.home(name)) for name in fleet.names]
