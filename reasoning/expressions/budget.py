"""What a search may spend."""

from time import perf_counter

MEMORY = 2**29
OVERHEAD = 300  # The bytes of a stored expression, besides its extension.
SPARE = 0.03  # The share of the time that is left for the last batch.
FREEING = 1e-6  # Seconds that are left to free each stored expression.


class Spent(Exception):
    """The search must end with the best that it has."""


class Budget:
    def __init__(self, seconds: float, expressions: int | None) -> None:
        self.started = perf_counter()
        self.deadline, self.expressions = self.started + seconds * (1 - SPARE), expressions
        self.tested = self.held = 0

    def check(self) -> None:
        counted_out = self.expressions is not None and self.tested >= self.expressions
        if counted_out or self.held > MEMORY or perf_counter() > self.deadline:
            raise Spent

    def hold(self, extensions: int, size: int) -> None:
        self.held += extensions * (OVERHEAD + size // 7)
        self.deadline -= extensions * FREEING
