"""What a search may spend."""

from time import perf_counter

MEMORY = 2**29  # Bytes.
OVERHEAD = 300  # The bytes of a stored expression, besides its extension.
SPARE = 0.03  # The share of the time that is left for the last batch.
FREEING = 1e-6  # Seconds that are left to free each stored expression.


class Spent(Exception):
    """The search must end with the best that it has."""


class Budget:
    """Limits on a search's time, tests and memory. `tested` counts expressions, and `held` estimates bytes."""

    def __init__(self, seconds: float, expressions: int | None) -> None:
        self.started = perf_counter()
        self.deadline = self.started + seconds * (1 - SPARE)
        self.expressions = expressions
        self.tested = 0
        self.held = 0

    def check(self) -> None:
        """Raises `Spent` if a limit has been reached."""
        tested_enough = self.expressions is not None and self.tested >= self.expressions
        if tested_enough or self.held > MEMORY or perf_counter() > self.deadline:
            raise Spent

    def hold(self, extensions: int, size: int) -> None:
        """Charges for storing this many extensions over `size` individuals."""
        self.held += extensions * (OVERHEAD + size // 7)  # Python's integers hold 30 bits in 4 bytes.
        self.deadline -= extensions * FREEING
