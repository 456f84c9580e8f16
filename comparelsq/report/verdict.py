"""The verdict on one problem."""

from collections.abc import Iterable, Iterator

from ..core import Cause, Facts, Family, Outcome, Status, Trial
from ..core.text import counted, figures, listing, quoted
from ..problems.suites import EQUAL_OPTIONS, EQUAL_TERMS
from ..reference.errors import WRONG_UNDER
from .document import Cell, Code, Number, Section, Table, duration, fixed, shown, tenths
from .standings import Standings, blurred, grouped, tied, wanted_digits

MOST_TERMS, FOLDED_FROM = 40, 16
OUTCOMES = {
    Outcome.EQUIVALENT: "an equally good minimum",
    Outcome.BETTER: "a better minimum than the reference",
    Outcome.OTHER_MINIMUM: Cause.OTHER_MINIMUM.words,
}


def status_of(trial: Trial) -> str:
    if trial.silently_wrong:
        return "SILENTLY WRONG"
    if trial.cause is Cause.INTEGER_OVERFLOW:
        return "only in floats"
    return "ok, warned" if trial.warned and trial.status is Status.OK else str(trial.status)


def remark(trial: Trial, facts: Facts, most: int) -> str:
    notes = []
    if trial.silently_wrong and facts.judged_by == "digits" and (trial.digits or 0) >= WRONG_UNDER:
        notes.append("a coefficient is over 10% off")
    spent_its_steps = trial.status is Status.MAX_STEPS and trial.steps
    notes.append(f"{trial.why} after {trial.steps}" if spent_its_steps else trial.why)
    if trial.cause is Cause.TRUNCATED and trial.method_rank is not None:
        notes.append("it signals this by the rank that it returns")
    if trial.outcome:
        notes.append(OUTCOMES.get(Outcome(trial.outcome), ""))
    if not spent_its_steps:
        notes.append(trial.message)
    text = "; ".join(dict.fromkeys(filter(None, notes)))
    return text if len(text) <= most else text[: most - 1] + "…"


def verdict(standings: Standings, facts: Facts, digits: float | None) -> Section:
    if facts.failure:
        return Section(facts.name, [f"Nothing was measured: {facts.failure}."])
    trials = standings.on[facts.name]
    section = Section(facts.name, [_what_was_read(facts), *_coefficients(facts), _conditioning(facts)])
    section.parts.append(_methods(facts, trials))
    if terms := terms_of_comparison(trials):
        section.parts.append(terms)
    for reason, skipped in grouped((t for t in trials if t.status is Status.SKIPPED), lambda t: t.message).items():
        section.parts.append(f"Skipped: {_names(skipped)} ({reason}).")
    for why, wrong in grouped((t for t in trials if t.silently_wrong), lambda t: t.why).items():
        section.parts.append(f"Silently wrong: {_names(wrong)}{f' ({why})' if why else ''}.")
    section.parts += [*remedies(trials), *_recommendation(standings, facts, digits), *facts.advice]
    return section


def _names(trials: Iterable[Trial]) -> str:
    return listing([trial.method for trial in trials], 40)


def terms_of_comparison(trials: Iterable[Trial]) -> str | None:
    """Where `lm` meets scipy's defaults, say that their terms differ."""
    ran = {t.method: t for t in trials if t.status is not Status.SKIPPED}.values()
    scipys = [t for t in ran if t.family == Family.TRUST_REGION and t.standard]
    at_defaults = [t for t in scipys if not t.options]
    if not at_defaults or not any(t.base_name == "lm" for t in ran):
        return None
    text = (
        "By default `lm` has exact derivatives of model text, and runs to rounding error. scipy's defaults, in "
        f"{_names(at_defaults)}, are forward differences and a tolerance of about 1e-8."
    )
    if equal := [t for t in scipys if t.options == EQUAL_OPTIONS]:
        return f"{text} For scipy on equal terms, see {_names(equal)}."
    return f"{text} For scipy on equal terms, add the method `{EQUAL_TERMS[0]}`."


def _what_was_read(facts: Facts) -> str:
    kind = "parameter" if facts.model else "column"
    sentences = [f"{counted(facts.rows, 'row')}, {counted(facts.cols, kind)}, {facts.dtype}."]
    if facts.model:
        sentences.append(f"The model is {listing([facts.model])}.")
    return " ".join(sentences + facts.notes)


def _coefficients(facts: Facts) -> Iterator[Table | str]:
    heading = "best known" if facts.model else "exact" if facts.rank == facts.cols else "exact, of minimum norm"
    if facts.truncated:
        heading = f"at rank {facts.numerical_rank}, of minimum norm"
    columns: dict[str, list[Cell]] = {
        "term": list(facts.terms),
        heading: [Number(repr(value), value) for value in facts.truncated or facts.exact],
    }
    if facts.estimable and not all(facts.estimable):
        columns["note"] = ["" if estimable else "not estimable" for estimable in facts.estimable]
    rows = list(zip(*columns.values(), strict=True))
    yield Table(list(columns), rows[:MOST_TERMS], "Coefficients" if facts.cols >= FOLDED_FROM else "")
    if facts.cols > MOST_TERMS:
        yield f"The other {facts.cols - MOST_TERMS} coefficients are in the saved trials and in --json."


def _conditioning(facts: Facts) -> str:
    text = f"Condition number {figures(facts.condition)} ({figures(facts.unscaled_condition)} unscaled)"
    if facts.rank < facts.cols:
        text += f", rank {facts.rank} of {facts.cols}"
    if facts.numerical_rank is not None:
        text += (
            f". But for rounding, the rank is {facts.numerical_rank} of {facts.cols} and the condition "
            f"{figures(facts.judged_condition)}; that is the problem judged here"
        )
    surviving, stable = shown(tenths(facts.surviving_digits)), shown(tenths(facts.stable_digits))
    if facts.singular:
        text += ". The minimum is singular, or cannot be told from one that is, so it fixes only the predictions"
    rounding = f"Rounding the data to {facts.dtype}"
    if facts.model and (facts.singular or facts.model_dtype != facts.dtype):
        rounding = f"Computing the model in {facts.model_dtype}"
    text += f". {rounding} leaves {surviving} digits of {'them' if facts.singular else 'the answer'}"
    if stable != surviving:
        text += f", of which a stable method can promise {stable}"
    text += ". That says nothing of statistical uncertainty."
    if facts.singular:
        text += " The digits below are those of the predictions."
    elif facts.judged_by == "fit_digits" and facts.determined:
        cause = "Any minimiser is right" if facts.judged_rank < facts.cols else "The exact answer is zero"
        text += f" {cause}, so the digits below are those of the predictions."
    return text


def _methods(facts: Facts, trials: list[Trial]) -> Table:
    ran = [t for t in trials if t.status is not Status.SKIPPED]
    ran.sort(key=lambda t: (t.status is not Status.OK, t.seconds is None, t.seconds))
    columns: dict[str, list[Cell]] = {
        "method": [t.method for t in ran],
        "time": [duration(t.seconds) for t in ran],
        "digits": [tenths(getattr(t, facts.judged_by)) for t in ran],
    }
    if facts.certified:
        columns["certified_digits"] = [tenths(t.certified_digits) for t in ran]
    if facts.model:
        columns["steps"] = [fixed(t.steps, "d") for t in ran]
        columns["evaluations"] = [fixed(t.evaluations, "d") for t in ran]
    if facts.dtype == "float32":
        columns["solved in"] = [t.solved_in for t in ran]
    columns |= {"status": [status_of(t) for t in ran], "note": [remark(t, facts, 110) for t in ran]}
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def remedies(trials: Iterable[Trial]) -> list[str]:
    return [
        f"{quoted(t.remedy)} mends {_names([t])}: tried on these data, it gets {shown(tenths(t.remedy_digits))} digits."
        for t in trials
        if t.remedy
    ]


def _recommendation(standings: Standings, facts: Facts, digits: float | None) -> Iterator[str | Code]:
    if not facts.determined:
        yield "Not one digit of the answer survives rounding, so nothing is blamed or recommended."
        return
    wanted = wanted_digits(facts, digits)
    goal = f"{shown(tenths(wanted)).removesuffix('.0')} digits"
    best, library = standings.reaching(facts, digits), standings.reaching(facts, digits, standard=True)
    if best:
        yield from _winner(f"Fastest to {goal}", best, facts)
    if library and library[0] is not best[0]:
        yield from _winner("Fastest in the standard libraries", library, facts)
    if not library:
        yield from _nobody(standings, facts, goal, standard=bool(best))
    if lucky := [t for t in standings.lucky(facts, digits) if not best or (t.seconds or 0) < (best[0].seconds or 0)]:
        yield f"{_names(lucky)} got there too, but by luck: theory does not promise {goal} on this problem."
    if best and wanted > facts.surviving_digits:
        yield "That is more digits than survive rounding: the rest only describe how the data were rounded."


def _winner(label: str, ranking: list[Trial], facts: Facts) -> Iterator[str | Code]:
    first, *rest = ranking
    ties = [t for t in rest if tied(first, t)]
    tie = f", tied with {_names(ties)}" if ties else ""
    yield f"{label}: {_names([first])}, in {shown(duration(first.seconds))}{tie}."
    yield Code(_call(first, facts))
    if unclear := [t for t in rest if blurred(first, t)]:
        yield f"The machine was busy: noise hides whether that beats {_names(unclear)}. Run it again when it is quiet."


def _nobody(standings: Standings, facts: Facts, goal: str, standard: bool) -> Iterator[str]:
    """Speak only of the methods that ran to their end, and name those that did not."""
    ended = [t for t in standings.tried([facts]) if t.status is not Status.TIMEOUT and (t.standard or not standard)]
    if ended:
        which = "standard library calls" if standard else "methods"
        yield f"Of the {which} that ran ({_names(ended)}), none safely reaches {goal}."
    if cut_off := standings.cut_off(facts, standard):
        yield f"{_names(cut_off)} ran out of time, and might get there with a longer --timeout."
    if absent := standings.not_installed(facts):
        yield f"{_names(absent)} did not run, and might get there once installed."


def _call(trial: Trial, facts: Facts) -> str:
    if trial.call:
        return trial.call
    if trial.family == Family.USER:
        return f"{trial.method.replace(':', '.')}(X, y)"
    return f"comparelsq.solve({trial.method!r}, {'problem' if facts.model else 'X, y'}).coef"
