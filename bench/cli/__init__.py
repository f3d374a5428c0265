"""The command line. Each command calls the function of its name in `bench`, and shows the result.

Imports of anything slow stay inside the commands, so that `--help` answers at once.
"""

import signal
import sys
from typing import Annotated

import typer
from typer import Option

import bench
from bench.cli import judging, predicting, training
from bench.cli.shared import BAD_INPUT

app = typer.Typer(
    help="Find the cheapest way to train a text classifier that loses no accuracy that matters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(training.init)
app.command()(training.run)
app.command()(judging.report)
app.command()(judging.compare)
app.command()(judging.baseline)
app.command()(judging.gate)
app.command()(predicting.predict)
app.command()(predicting.demo)
app.command()(training.doctor)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"finetune-bench {bench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _exit_on_signals() -> None:
    """So that workers are ended and temporary copies of the data removed, as after Ctrl-C."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _exit)


def _exit(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a terminal that closes may send it twice
    sys.exit(128 + number)


def main() -> None:
    _exit_on_signals()
    try:
        app(prog_name="bench")
    except bench.InputError as error:
        from reports.words import one_line

        # A message may quote a file or a run folder, and with it codes that a terminal obeys.
        print(*map(one_line, f"Error: {error}".split("\n")), sep="\n", file=sys.stderr)
        sys.exit(BAD_INPUT)
