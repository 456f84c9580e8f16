"""What got slower beyond noise, or less accurate, between two sets of trials."""

import math

from ..core import InputError, Status, Trial
from ..core.text import counted
from ..measure.results import Results
from .document import Cell, Section, Table, duration, shown, tenths
from .standings import Standings, noise
from .verdict import status_of

SLOWER = 1.5  # a time must grow by this factor, and by three times its noise
LOST_DIGITS = 1.0  # another order of rounding moves the error by less


def _changes(old: Trial, new: Trial, before: Standings, after: Standings) -> list[list[Cell]]:
    facts = before.facts[old.problem]
    changes: list[list[Cell]] = []
    if old.status is Status.OK and not old.silently_wrong and facts.determined:
        if new.status is not Status.OK or new.silently_wrong:
            return [["less accurate", status_of(old), status_of(new)]]
        # Digits beyond what the data determine are luck, except for an answer that was exact.
        due = 16 if old.method == "exact" else min(before.digits(old), facts.data_digits)
        if after.digits(new) < due - LOST_DIGITS:
            changes.append(
                ["less accurate", *(f"{shown(tenths(d))} digits" for d in (before.digits(old), after.digits(new)))]
            )
    if old.seconds and new.seconds and old.status is new.status is Status.OK:
        margin = max((SLOWER - 1) * old.seconds, 3 * max(noise(old), noise(new)))
        if new.seconds - old.seconds > margin:
            changes.append([f"{new.seconds / old.seconds:.1f}× slower", duration(old.seconds), duration(new.seconds)])
    return changes


def regressions(new: Results, old: Results) -> tuple[Section, bool]:
    """The comparison, and whether anything got worse."""
    before, after = Standings(old), Standings(new)
    earlier = {(t.problem, t.method): t for t in old.trials}
    pairs = [(earlier[key], t) for t in new.trials if (key := (t.problem, t.method)) in earlier]
    changed = {name for name in old.problems.keys() & new.problems.keys() if not _same_problem(before, after, name)}
    if not (pairs := [pair for pair in pairs if pair[0].problem not in changed]):
        raise InputError("the two sets of trials have no problem and method in common")
    rows = [[b.problem, b.method, *change] for a, b in pairs for change in _changes(a, b, before, after)]
    section = Section("Changes", [f"Compared {counted(len(pairs), 'trial')}: {counted(len(rows), 'regression')}."])
    if left := len(old.trials) - len(pairs):
        section.parts.append(f"Not compared: {counted(left, 'old trial')}, missing from the new set or on other data.")
    keys = dict.fromkeys([*old.environment, *new.environment])
    if moved := [
        [k, str(old.environment.get(k, "")), str(new.environment.get(k, ""))]
        for k in keys
        if old.environment.get(k) != new.environment.get(k)
    ]:
        section.parts.append(Table(["environment", "old", "new"], moved))
    section.parts += [Table(["problem", "method", "change", "old", "new"], rows)] * bool(rows)
    return section, bool(rows)


def _same_problem(before: Standings, after: Standings, name: str) -> bool:
    """A generator's last bits depend on the BLAS, so only a file's answer must match exactly."""
    old, new = before.facts[name], after.facts[name]
    if (old.rows, old.cols, old.settings) != (new.rows, new.cols, new.settings):
        return False
    return bool(old.generator) or all(
        math.isclose(a, b, rel_tol=1e-6 * bool(old.model)) for a, b in zip(old.exact, new.exact, strict=True)
    )
