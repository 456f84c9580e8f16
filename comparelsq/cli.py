"""The command line: argument parsing and printing only. Heavy imports wait until a command needs them."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import argument, option

from .version import __version__

if TYPE_CHECKING:
    from .api import Comparison
    from .report.document import Section

QUIET_SECONDS = 5
METHODS = option("--methods", metavar="A,B", help="Names, name:option=value, or module:function.")
TIMEOUT = option(
    "--timeout", type=float, metavar="SECONDS", help="The limit for each trial; by default it grows with size."
)
REFERENCE_TIMEOUT = option(
    "--reference-timeout", type=float, metavar="SECONDS", help="The limit for each exact answer; by default 600."
)
THREADS = option("--threads", type=click.IntRange(1), default=1, metavar="N", help="BLAS threads.")
JSON = option("--json", "as_json", is_flag=True, help="Print strict JSON and nothing else.")
PAGE = option("--report", "page", type=Path, metavar="FILE", help="Also write a page (.html) or a report's folder.")
FORMATS = option(
    "--format", "formats", default="", show_default=False, metavar="png,pdf", help="Figure formats to write beside SVG."
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # the most used first

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)  # click's 1 would read as a failed check, or a regression


@click.group(cls=Commands, context_settings={"show_default": True})
@click.version_option(__version__, message="%(version)s", help="Print the version.")
def app() -> None:
    """Compare least-squares methods against the exact solution."""


def _show(*sections: "Section") -> None:
    from rich.console import Console

    from .report.terminal import show

    console = Console(width=None if sys.stdout.isatty() else 140)
    for section in sections:
        show(console, section)


@contextmanager
def _progress() -> Iterator[Callable[[int, int, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from .report.document import inert

    columns = BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _OccasionalLines()
        return
    # It is redrawn between trials only, so that drawing never competes with timing.
    with Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("reading", total=None)
        yield lambda done, total, what: bar.update(
            task, completed=done, total=total, description=inert(what), refresh=True
        )


class _OccasionalLines:
    """Progress for a log: a line only while no trial has ended for some time, as in a long reference."""

    def __init__(self) -> None:
        self.done, self.due = -1, 0.0

    def __call__(self, done: int, total: int, what: str) -> None:
        from .report.document import inert

        if done == self.done and time.monotonic() < self.due:
            return
        if done == self.done:
            print(inert(what), file=sys.stderr)
        self.done, self.due = done, time.monotonic() + QUIET_SECONDS


def _command() -> str:
    """This command, to repeat it. Absolute paths lose their folders: reports get shared."""
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
    words = [Path(word).name if Path(word).is_absolute() else word for word in words]
    return shlex.join(["comparelsq", *words])


def _measure(load: Callable[[], Any], page: Path | None, **options: Any) -> "Comparison":
    from .measure.worker import started_early

    with started_early(options["threads"]) as worker:
        from .measure.remote import preload
        from .methods import METHODS, choose
        from .report.files import require_room_for

        options["methods"] = None if options["methods"] is None else choose(options["methods"])
        preload(worker, options["methods"] or list(METHODS.values()))
        if page:
            require_room_for(page)
        from .api import compare

        with _progress() as progress:
            problems = iter(load())  # not a list: nothing here may keep a large X alive
            if page:
                from .report.publish import warm_up

                warm_up()
            result = compare(problems, progress=progress, **options)
    result.results.command = _command()
    return result


def _finish(result: "Comparison", sections: list["Section"], as_json: bool, page: Path | None) -> None:
    if as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
    else:
        _show(*sections)
    if page:
        print(f"Wrote {result.report(page)}", file=sys.stderr)


@app.command()
@argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="SOURCE...",
    help="Files, - for standard input, or generators such as randsvd:cond=1e8.",
)
@METHODS
@option("--digits", type=float, help="Digits to reach; by default 10, or as many as survive rounding.")
@option("--target", metavar="COLUMN", help="The column to fit; by default the last.")
@option("--intercept/--no-intercept", default=True, help="Add a column of ones to a table.")
@option("--formula", help='Such as "y ~ x + I(x**2) + C(group)".')
@option("--model", help='A nonlinear model, such as "y = a*exp(-b*t) + c".')
@option("--start", metavar="a=1,b=0.1", help="The model's parameters and their start.")
@option("--rhs", type=Path, metavar="FILE", help="The right-hand side for a matrix file.")
@option("--sheet", help="A workbook's sheet; by default the first with a table.")
@option("--header", type=int, metavar="ROW", help="The row of names, or 0 if there is none.")
@option("--delimiter", help="Detected unless given.")
@option("--decimal", help="The decimal mark. Detected unless given.")
@option("--encoding", help="Detected unless given.")
@option("--index/--no-index", default=None, help="Whether the first column is a saved index. Detected unless given.")
@option("--missing", metavar="ND,-999", help="Values that mark a gap.")
@option("--skip-rows", metavar="7,9-12", help="Rows to leave out.")
@option("--keep-rows", metavar="7,9-12", help="Rows that are data, though they look like totals.")
@option("--date-format", metavar="%d/%m/%Y", help="Of dates in a formula. Detected unless given.")
@TIMEOUT
@REFERENCE_TIMEOUT
@THREADS
@JSON
@PAGE
def compare(
    sources: tuple[str, ...],
    methods: str | None,
    digits: float | None,
    start: str | None,
    timeout: float | None,
    reference_timeout: float | None,
    threads: int,
    as_json: bool,
    page: Path | None,
    **how_to_read: Any,
) -> None:
    """Compare methods on your data or on generated problems."""

    def load() -> Any:
        from .core.options import parse_pairs
        from .readers import Reading, read_source

        reading = Reading(start=parse_pairs(start) if start else None, **how_to_read)
        return [problem for source in sources for problem in read_source(source, reading)]

    limits = {"timeout": timeout, "reference_timeout": reference_timeout, "threads": threads}
    result = _measure(load, page, methods=methods, digits=digits, **limits)
    _finish(result, result.sections(), as_json, page)


@app.command()
@argument("folder", type=Path, required=False, help="Of NIST's .dat files; by default they are downloaded once.")
@METHODS
@TIMEOUT
@REFERENCE_TIMEOUT
@THREADS
@JSON
@PAGE
def nist(folder: Path | None, as_json: bool, page: Path | None, **options: Any) -> None:
    """Score methods against NIST's certified values."""

    def load() -> Any:
        from .readers.nist import download, read_folder

        return read_folder(folder or download())

    if options["methods"] is None:
        result = _measure_all_that_apply(load, page, options)
    else:
        result = _measure(load, page, **options)
    from .report.standings import Standings
    from .report.summary import nist_section

    section = nist_section(Standings(result.results))
    _finish(result, [section] if section else result.sections(), as_json, page)


def _measure_all_that_apply(load: Callable[[], Any], page: Path | None, options: dict[str, Any]) -> "Comparison":
    """The default methods, and scipy on equal terms with `lm`."""
    from .api import Comparison
    from .core import Cause
    from .methods import METHODS
    from .problems.suites import EQUAL_TERMS

    results = _measure(load, page, **options | {"methods": [*METHODS, *EQUAL_TERMS]}).results
    results.trials = [trial for trial in results.trials if trial.cause is not Cause.UNSUPPORTED]
    return Comparison(results)


@app.command()
@option("--suite", default="standard", help="quick, standard or full.")
@option("--out", type=Path, default="reports", metavar="DIR", help="The report's folder.")
@option("--methods", metavar="A,B", help="Methods to add, such as module:function.")
@FORMATS
@TIMEOUT
@REFERENCE_TIMEOUT
@THREADS
def run(suite: str, out: Path, methods: str | None, formats: str, **limits: Any) -> None:
    """Measure a suite and write its report. If interrupted, run it again to carry on."""
    from .measure.journal import journal_in, measure_suite
    from .measure.worker import started_early
    from .methods import choose
    from .problems import suites
    from .report.files import figure_formats, page_paths, require_room_for

    blocks, extra, forms = (suites.suite(suite), [] if methods is None else choose(methods), figure_formats(formats))
    require_room_for(out)
    with journal_in(page_paths(out)[0].parent) as journal:
        with started_early(limits["threads"]), _progress() as progress:
            results = measure_suite(blocks, extra, journal, progress, **limits)
        results.command = _command()
        from .report.publish import publish

        print(f"Wrote {publish(results, out, formats=forms)}")


@app.command()
@argument("results", nargs=-1, type=Path, help="Saved trials or asv's results; several are merged.")
@option("--out", type=Path, metavar="DIR", help="By default reports/; with --against, nowhere.")
@option("--against", type=Path, metavar="OLD", help="List regressions, and exit 1 if there are any.")
@FORMATS
def report(results: tuple[Path, ...], out: Path | None, against: Path | None, formats: str) -> None:
    """Report on saved trials, or compare them with older ones."""
    from .measure.loading import load_results
    from .report.regressions import regressions

    new, *more = map(load_results, results or [Path(".asv/results")])
    for other in more:
        new.merge(other)
    section, worse = regressions(new, load_results(against)) if against else (None, False)
    if out or not against:
        from .report.publish import publish

        print(f"Wrote {publish(new, out or Path('reports'), formats=formats)}")
    if section:
        _show(section)
    sys.exit(int(worse))


@app.command()
@argument("solver", help="module:function, or a method's name.")
@option("--kind", default="stable", help="The bound to meet: stable, forward, normal (κ²u) or iterative.")
@option("--tolerance", type=float, default=0, help="An iterative solver's stopping tolerance.")
@option(
    "--require", default="", show_default=False, metavar="units,minimum_norm", help="Optional properties to insist on."
)
@option("--max-condition", type=float, default="1e10", help="The largest condition number to try.")
@option("--max-rows", default=1000, help="The most rows to try.")
@option("--examples", default=30, help="For each property and each factor of 100 in the condition.")
@option("--timeout", type=float, default=20, metavar="SECONDS", help="The limit for each call.")
def check(solver: str, require: str, **options: Any) -> None:
    """Test a solver's properties. Exits 1 if a required one fails."""
    from .report.document import inert
    from .testing.checking import failed, summary
    from .testing.isolated import examine_isolated

    findings = examine_isolated(solver, require=require.replace(",", " ").split(), **options)
    print(*map(inert, summary(findings).split("\n")), sep="\n")
    sys.exit(int(bool(failed(findings))))


@app.command("list")
def list_() -> None:
    """List the methods, generators and suites."""
    from .report.inventory import inventory

    _show(*inventory())


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # κ and µ must not end a run on a terminal that lacks them
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="comparelsq")
    except (ValueError, OSError, MemoryError) as error:
        from .core import InputError
        from .report.document import inert

        if isinstance(error, ValueError) and not isinstance(error, InputError):
            raise
        print(f"error: {inert(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2)
