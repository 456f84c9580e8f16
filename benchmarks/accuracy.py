"""Digits lost by each method on each problem. asv takes lower as better."""

import math

from . import suite


class _Accuracy(suite.Cells):
    unit = "digits lost"

    def track_digits_lost(self, problem: str, method: str) -> float:
        return 17.0 - self.block.digits(problem, method)


class _Errors(suite.Cells):
    unit = "digits lost"

    def track_se_digits_lost(self, problem: str, method: str) -> float:
        digits = self.block.se_digits(problem, method)
        return math.nan if digits is None else 17.0 - digits  # NaN is asv's way to skip


globals().update(suite.one_class_a_block(_Accuracy, __name__))
globals().update(suite.one_class_a_block(_Errors, __name__, with_errors=True))
