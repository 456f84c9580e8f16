"""Digits lost by each method on each problem. asv takes lower as better."""

from . import suite


class _Accuracy(suite.Cells):
    unit = "digits lost"

    def track_digits_lost(self, problem: str, method: str) -> float:
        return 17.0 - self.block.digits(problem, method)


globals().update(suite.one_class_a_block(_Accuracy, __name__))
