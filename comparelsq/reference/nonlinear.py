"""The reference for a nonlinear problem: its best known minimum."""

from dataclasses import dataclass, replace

import numpy as np

from ..core import Array, Cause, Facts, NonlinearProblem, Outcome, column_norms, norm
from ..core.text import listing
from .errors import (
    certified_digits,
    is_short,
    is_wrong,
    karlson_walden,
    misses_a_coefficient,
    relative_error,
    worst_digits,
)
from .minimum import Minimum, best_known, polish
from .protocol import Score, facts_of
from .sensitivity import digits_of, involved

NIST_PRINTS = 11  # digits
AT_A_MINIMUM = (Outcome.BEST, Outcome.EQUIVALENT, Outcome.BETTER)
CAUSES = {
    Outcome.OTHER_MINIMUM: Cause.OTHER_MINIMUM,
    Outcome.STOPPED_EARLY: Cause.SHORT_OF_MINIMUM,
    Outcome.DIVERGED: Cause.DIVERGED_SILENTLY,
}


@dataclass(frozen=True, eq=False)
class NonlinearReference:
    problem: NonlinearProblem
    best: Minimum

    @classmethod
    def search(cls, problem: NonlinearProblem) -> "NonlinearReference":
        return cls(problem, best_known(problem))

    @np.errstate(all="ignore")
    def facts(self) -> Facts:
        problem, best = self.problem, self.best
        return facts_of(
            problem,
            exact=best.coef.tolist(),
            rank=best.rank,
            rss=best.rss,
            condition=best.condition,
            unscaled_condition=best.unscaled_condition,
            data_digits=best.data_digits,
            determined=best.data_digits >= 1,
            judged_by="digits" if _has_own_digits(best) else "fit_digits",
            model=problem.model.text,
            start=problem.start.tolist(),
            certified_ceiling=certified_digits(best.coef, problem.certified, NIST_PRINTS),
        )

    @np.errstate(all="ignore")
    def score(self, solution: Array) -> Score:
        outcome, minimum = self._locate(solution)
        digits = digits_of(relative_error(minimum, solution))
        fit_digits, backward_error = self._linearised_scores(minimum, solution)
        unique, surviving = _has_own_digits(minimum), minimum.data_digits
        judged = digits if unique else fit_digits
        off = is_wrong(judged, surviving) or (unique and misses_a_coefficient(minimum, solution, surviving))
        off = off and surviving >= 1
        if off and outcome in AT_A_MINIMUM:
            outcome = Outcome.STOPPED_EARLY
        return Score(
            digits=digits,
            worst_digits=worst_digits(solution, minimum.coef),
            fit_digits=fit_digits,
            backward_error=backward_error,
            certified_digits=certified_digits(solution, self.problem.certified, NIST_PRINTS),
            wrong=off and outcome is not Outcome.OTHER_MINIMUM,
            short=off or is_short(judged, surviving),
            outcome=outcome,
            cause=CAUSES.get(outcome, Cause.TOLERANCE),
        )

    @np.errstate(all="ignore")
    def advice(self) -> list[str]:
        best = self.best
        if best.condition > 1e9:
            weakest = np.linalg.svd(best.jacobian / best.norms, full_matrices=False)[2][-1:]
            names = listing([self.problem.terms[j] for j in involved(weakest, 1e-3)])
            return [f"The data cannot determine {names} separately: simplify the model."]
        if not best.strict:
            return ["No start led to a strict minimum: the best fit may lie at infinity, or at the edge of the domain."]
        return []

    @np.errstate(all="ignore")
    def revised(self, solution: Array) -> "NonlinearReference":
        outcome, minimum = self._locate(solution)
        return replace(self, best=minimum) if outcome is Outcome.BETTER else self

    def _locate(self, b: Array) -> tuple[Outcome, Minimum]:
        """Where b lies, and the minimum to score it against: an equal or better one is no error."""
        problem, best = self.problem, self.best
        if relative_error(best, b) < 1e-3:
            return Outcome.BEST, best
        local = polish(problem, b)
        if local and local.strict and relative_error(local, b) < 1e-2:
            if relative_error(best, local.coef) < 1e-4:
                return Outcome.BEST, best
            if best.beats(local):
                return Outcome.OTHER_MINIMUM, best
            outcome = Outcome.BETTER if local.beats(best) else Outcome.EQUIVALENT
            return outcome, polish(problem, local.coef, True) or local
        here, start = (norm(problem.residual(point)) for point in (b, problem.initial()))
        if not best.strict and here <= norm(best.residual) * (1 + 1e-6) + 1e-10 * best.scale:
            return Outcome.EQUIVALENT, best  # the minimum is a valley, not a point
        far = (np.abs(b) > 1e3 * np.maximum(np.abs(best.coef), np.abs(problem.initial()))).any()
        return Outcome.DIVERGED if far or not here <= start else Outcome.STOPPED_EARLY, best

    def _linearised_scores(self, minimum: Minimum, b: Array) -> tuple[float, float]:
        r, J = self.problem.residual(b), self.problem.jacobian(b)
        if not (np.isfinite(r).all() and np.isfinite(J).all()):
            return 0.0, 1.0
        A = J / (D := column_norms(J))
        _, values, vectors = np.linalg.svd(A, full_matrices=False)
        fit_digits = digits_of(norm(r - self.problem.residual(minimum.coef)) / minimum.scale)
        return fit_digits, karlson_walden(values, vectors, A.T @ r, norm(r), norm(D * b))


def _has_own_digits(minimum: Minimum) -> bool:
    """Whether it is unique and not zero, so that verdicts can use its digits and not the predictions'."""
    return minimum.rank == len(minimum.coef) and bool(minimum.coef.any())
