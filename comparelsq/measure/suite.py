"""Measure a whole suite, saving each trial as it comes so that an interrupted run can carry on."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core import Method
from ..methods import defaults, method
from ..problems import generate
from ..problems.named import is_nonlinear
from ..problems.suites import Block
from ..reference import reference_for
from ..scoring import describe
from .environment import PACKAGE, digest
from .results import Results
from .session import Progress, Session

JOURNAL = ".comparelsq-progress.jsonl"


def methods_of(block: Block, extra: Sequence[Method] = ()) -> list[Method]:
    nonlinear = is_nonlinear(block.problems[0])
    own = defaults(nonlinear) if block.methods is None else map(method, block.methods)
    joining = [] if block.sweep else [one for one in extra if one.handles(nonlinear)]
    return list({one.name: one for one in [*own, *joining]}.values())


def measure_suite(
    blocks: Sequence[Block],
    extra: Sequence[Method],
    journal: Path,
    progress: Progress,
    timeout: float | None = None,
    threads: int = 1,
) -> Results:
    plan = [(block, name, methods_of(block, extra)) for block in blocks for name in block.problems]
    total = sum(len(methods) for *_, methods in plan)
    with Session([*defaults(False), *extra], timeout, threads) as session:
        results = Results(session.environment())
        names = [one.name for one in extra]
        stamp = repr([digest(PACKAGE.rglob("*.py")), results.environment, blocks, timeout, names, session.sources])
        fingerprint = hashlib.sha256(stamp.encode()).hexdigest()
        _resume(results, journal, fingerprint)
        done = {(trial.problem, trial.method) for trial in results.trials}
        with journal.open("a") as file:
            for block, name, methods in plan:
                if not (left := [one for one in methods if (name, one.name) not in done]):
                    continue
                progress(len(results.trials), total, name)
                problem = generate(name)
                reference = reference_for(problem)
                facts = {name: describe(problem, reference)}
                results.problems |= facts
                for trial in session.trials(problem, reference, left):
                    trial.sweep = block.sweep
                    results.trials.append(trial)
                    print("\n" + json.dumps(Results({}, facts, [trial]).to_json()), end="", file=file, flush=True)
                    facts = {}
                    progress(len(results.trials), total, name)
    return results


def _resume(results: Results, journal: Path, fingerprint: str) -> None:
    """Take up the journal's trials, if the same code and libraries made them; else start it afresh."""
    first, *lines = journal.read_text().split("\n") if journal.exists() else [""]
    if first != fingerprint:
        journal.parent.mkdir(parents=True, exist_ok=True)
        journal.write_text(fingerprint)
        return
    saved = results.to_json()
    for line in lines:
        with suppress(ValueError):  # a line that a kill cut short
            entry = json.loads(line)
            saved["problems"] += entry["problems"]
            saved["trials"] += entry["trials"]
    results.extend(Results.from_json(saved))
