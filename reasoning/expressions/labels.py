"""Positive and negative examples as bitsets, and how well an extension tells them apart."""

from typing import NamedTuple


class ExampleLabels(NamedTuple):
    """The positive and the negative examples. Each score takes the bitset of an expression's instances."""

    positives: int
    negatives: int

    @classmethod
    def in_order(cls, positives: int, negatives: int) -> "ExampleLabels":
        """The labels of this many positives, followed by this many negatives."""
        return cls((1 << positives) - 1, ((1 << negatives) - 1) << positives)

    @property
    def everyone(self) -> int:
        return self.positives | self.negatives

    def among(self, bits: int) -> "ExampleLabels":
        """The labels of only those examples that are in the bitset."""
        return ExampleLabels(self.positives & bits, self.negatives & bits)

    def f1(self, bits: int) -> float:
        true_positives = (bits & self.positives).bit_count()
        if not true_positives:
            return 0.0
        false_positives = (bits & self.negatives).bit_count()
        return 2 * true_positives / (true_positives + false_positives + self.positives.bit_count())

    def accuracy(self, bits: int) -> float:
        right = (bits & self.positives).bit_count() + (~bits & self.negatives).bit_count()
        return right / (self.positives.bit_count() + self.negatives.bit_count())

    def quality(self, bits: int) -> float:
        """The mean of F1 and accuracy.

        F1 alone is content with ⊤ where most examples are positive, and accuracy with ⊥ where few are.
        """
        return (self.f1(bits) + self.accuracy(bits)) / 2
