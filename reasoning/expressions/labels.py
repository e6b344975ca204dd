"""Positive and negative examples as bitsets, and how well an extension tells them apart."""

from typing import NamedTuple


class ExampleLabels(NamedTuple):
    positives: int
    negatives: int

    @classmethod
    def in_order(cls, positives: int, negatives: int) -> "ExampleLabels":
        """Of this many positives, followed by this many negatives."""
        return cls((1 << positives) - 1, (1 << negatives) - 1 << positives)

    @property
    def everyone(self) -> int:
        return self.positives | self.negatives

    def among(self, bits: int) -> "ExampleLabels":
        return ExampleLabels(self.positives & bits, self.negatives & bits)

    def f1(self, bits: int) -> float:
        hits, slips = (bits & self.positives).bit_count(), (bits & self.negatives).bit_count()
        return 2 * hits / (hits + slips + self.positives.bit_count()) if hits else 0.0

    def accuracy(self, bits: int) -> float:
        right = (bits & self.positives).bit_count() + (~bits & self.negatives).bit_count()
        return right / (self.positives.bit_count() + self.negatives.bit_count())

    def quality(self, bits: int) -> float:
        """F1 alone is content with ⊤ where most are positive, and accuracy with ⊥ where few are."""
        return (self.f1(bits) + self.accuracy(bits)) / 2
