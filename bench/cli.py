"""The command line. Each command calls the function of its name in `bench`, and shows the result.

Imports of anything slow stay inside the commands, so that `--help` answers at once.
"""

import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import bench

if TYPE_CHECKING:
    from rich.console import Console

FAILED, BAD_INPUT = 1, 2

app = typer.Typer(
    help="Find the cheapest way to train a text classifier that loses no accuracy that matters.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[
    str | None, Option(metavar="PATH", help="A file or folder that replaces the suite's source.")
]
Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change the suite: epochs=1, 'lora-*:lr=1e-3', data.max_train=2000, 'seeds=[1]'. "
        "Repeatable.",
    ),
]
Only = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Only the configs that match. Repeatable.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Devices = Annotated[
    str, Option(help="auto, cpu, cuda or cuda:N. For a trial on each GPU: cuda:0,cuda:1 or all.")
]
Threads = Annotated[
    int | None, Option(min=1, help="CPU threads a trial.  [default: the cores, shared out]")
]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Train on a Ray cluster: HOST:PORT, auto or ray://HOST:10001."),
]
Accelerator = Annotated[
    list[str] | None,
    Option(
        metavar="TYPE",
        help="Only devices with these words in their name, such as A100. `bench run` takes "
        "several: it then makes a run on each and compares them.",
    ),
]
Tolerance = Annotated[
    float | None,
    Option(help="The largest loss of score that does not matter.  [default: the suite's margin]"),
]


class Format(StrEnum):
    md = "md"
    csv = "csv"
    latex = "latex"
    json = "json"


class RowFormat(StrEnum):
    csv = "csv"
    tsv = "tsv"
    jsonl = "jsonl"
    txt = "txt"


MainTable = Annotated[Format | None, Option(help="Print the main table in this format.")]
Plugin = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="The file of a plug-in method, which is then run. Repeatable."),
]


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


@app.command()
def run(
    suite: Annotated[str, Argument(help="A TOML file, or a built-in name such as quickstart.")],
    data: Data = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: runs/NAME]")] = None,
    set_: Set = None,
    only: Only = None,
    device: Devices = "auto",
    threads: Threads = None,
    ray: Ray = None,
    accelerator: Accelerator = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the trials, their steps and the disk they need.")
    ] = False,
) -> None:
    """Train what is missing, then report."""
    from bench.commands.run import ComparedRuns, DryRun
    from bench.views import show_dry_run
    from reports.terminal import show

    result = bench.run(
        suite,
        data=data,
        out=out,
        set=set_ or (),
        only=only or (),
        device=device,
        threads=threads,
        ray=ray,
        accelerator=accelerator,
        dry_run=dry_run,
    )
    if isinstance(result, DryRun):
        show_dry_run(result, _console())
        return
    if isinstance(result, ComparedRuns):
        from reports.devices.build import show as show_comparison

        for each in result.runs.values():
            show(each.report, _console())
        show_comparison(result.comparison, _console())
    else:
        show(result.report, _console())
    if result.failed:
        raise typer.Exit(FAILED)


@app.command()
def init(
    data: Annotated[Path, Argument(help="A file or folder of labelled texts.")],
    out: Annotated[Path | None, Option(help="The suite to write.  [default: NAME.toml]")] = None,
    text: Annotated[str | None, Option(help="The text column's name or number.")] = None,
    label: Annotated[str | None, Option(help="The label column's name or number.")] = None,
    set_: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="data.KEY=VALUE",
            help="A key of the suite's [data]: data.sheet=May, data.encoding=cp1251, "
            "data.quotes=false. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write a commented suite for your own data."""
    from bench.views import show_starter

    show_starter(bench.init(data, out=out, text=text, label=label, set=set_ or ()), _console())


@app.command()
def report(
    run: Annotated[Path, Argument(help="A run folder.")],
    format: MainTable = None,
    errors: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Analyse the errors of these configs only. Repeatable."),
    ] = None,
    rules: Annotated[Path | None, Option(help="A file of rules for the causes of errors.")] = None,
) -> None:
    """Rebuild a run's report from its folder alone."""
    from reports.terminal import show

    result = bench.report(run, errors=errors or (), rules=rules)
    if format:
        print(result.table(format).rstrip("\n"))
    else:
        show(result, _console())


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(help="Run folders of one suite, from several machines.")],
    price: Annotated[
        list[str] | None,
        Option(metavar="DEVICE=PRICE", help="What an hour costs, as in H100=2.49. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder to write.  [default: runs/NAME-devices]")
    ] = None,
    format: MainTable = None,
) -> None:
    """Set the same suite on several devices side by side."""
    from reports.devices.build import show

    result = bench.compare(runs, price=price or (), out=out)
    if format:
        print(result.table(format).rstrip("\n"))
    else:
        show(result, _console())


@app.command()
def baseline(
    run: Annotated[Path, Argument(help="A finished run folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="The JSON file to write.")],
    only: Only = None,
    tolerance: Tolerance = None,
) -> None:
    """Write a small file, with no texts, to gate later changes against."""
    from reports.terminal import show_table, show_text

    result = bench.baseline(run, out, only=only or (), tolerance=tolerance)
    show_table(result.table, _console())
    show_text(f"Wrote {result.path}.", _console())


@app.command()
def gate(
    suite: Annotated[str, Argument(help="A suite to train afresh, or a finished run folder.")],
    baseline: Annotated[Path, Option(metavar="FILE", help="What `bench baseline` wrote.")],
    tolerance: Tolerance = None,
    max_seeds: Annotated[int, Option(help="The most seeds to train for a config.")] = 8,
    max_time_ratio: Annotated[
        float | None, Option(help="A limit on fit time, as a multiple of the baseline's.")
    ] = None,
    max_memory_ratio: Annotated[
        float | None, Option(help="A limit on peak memory, as a multiple of the baseline's.")
    ] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a job summary.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    only: Only = None,
    data: Data = None,
    out: Annotated[
        Path | None, Option(help="Keep the trials in this run folder.  [default: discard them]")
    ] = None,
    set_: Set = None,
    device: Devices = "auto",
    threads: Threads = None,
    ray: Ray = None,
    accelerator: Accelerator = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the inputs, and list the most that would train.")
    ] = False,
) -> None:
    """Decide whether a change has cost accuracy. Exits with 1 if so, and 3 if undecided."""
    from bench.commands.run import DryRun
    from bench.views import show_dry_run
    from reports.gate.outputs import show

    result = bench.gate(
        suite,
        baseline,
        tolerance=tolerance,
        max_seeds=max_seeds,
        max_time_ratio=max_time_ratio,
        max_memory_ratio=max_memory_ratio,
        markdown=markdown,
        junit=junit,
        only=only or (),
        data=data,
        out=out,
        set=set_ or (),
        device=device,
        threads=threads,
        ray=ray,
        accelerator=accelerator,
        dry_run=dry_run,
    )
    if isinstance(result, DryRun):
        show_dry_run(result, _console())
        return
    show(result, _console())
    raise typer.Exit(result.exit_code)


@app.command()
def predict(
    run: Annotated[Path, Argument(help="A run folder.")],
    config: Annotated[str, Argument(help="The config whose saved model to use.")],
    input: Annotated[
        str | None, Argument(help="A table, a file with one text a line, or - for standard input.")
    ] = None,
    text: Annotated[
        list[str] | None,
        Option("--text", metavar="TEXT", help="A text to label, in place of a file. Repeatable."),
    ] = None,
    pair: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="The second text of each --text, for a model of pairs."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The text column's name or number; twice for a pair.  [default: the suite's]",
        ),
    ] = None,
    id: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The column of ids.  [default: id, or else row numbers from 0]"
        ),
    ] = None,
    lines: Annotated[
        bool, Option("--lines", help="Read one text a line, whatever the file looks like.")
    ] = False,
    set_: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="data.KEY=VALUE",
            help="How to read the file: data.sheet, data.encoding, data.separator or data.quotes. "
            "Repeatable.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write a .csv, .tsv, .jsonl or .parquet file, or a .txt with id,LABEL a line.",
        ),
    ] = None,
    format: Annotated[
        RowFormat | None,
        Option(help="Print in this format.  [default: a table in a terminal, and csv otherwise]"),
    ] = None,
    device: Device = "auto",
    plugin: Plugin = None,
) -> None:
    """Label new texts with a saved model."""
    from bench.views import show_predictions

    if out and format:
        raise bench.InputError("The ending of --out gives its format. Leave out --format.")
    rows = bench.predict(
        run,
        config,
        input,
        text=text or (),
        pair=pair or (),
        column=column or (),
        id=id,
        lines=lines,
        set=set_ or (),
        out=out,
        device=device,
        plugin=plugin or (),
    )
    show_predictions(rows, out, format, _console(), _console(stderr=True))


@app.command()
def demo(
    run: Annotated[Path, Argument(help="A run folder.")],
    only: Only = None,
    port: Annotated[
        int | None, Option(help="The port on 127.0.0.1.  [default: 7860, or a free one]")
    ] = None,
    device: Device = "auto",
    plugin: Plugin = None,
) -> None:
    """Try the saved models on a local page."""
    from bench.views import show_demo

    with _console(stderr=True).status("Loading the models"):
        page = bench.demo(run, only=only or (), port=port, device=device, plugin=plugin or ())
    with page:
        show_demo(page, _console(), _console(stderr=True))
        page.wait()


@app.command()
def doctor(device: Device = "auto") -> None:
    """Show what this machine can train and measure, with a short self-test."""
    from bench.views import show_doctor

    with _console(stderr=True).status("Training tiny models"):
        findings = bench.doctor(device=device)
    show_doctor(findings, _console())
    if findings["ok"].eq(False).any():
        raise typer.Exit(FAILED)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr)


def main() -> None:
    # An exit, so that workers are ended and temporary files removed, as after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="bench")
    except bench.InputError as error:
        from reports.words import one_line

        # A message may quote a file or a run folder, and with it codes that a terminal obeys.
        print(*map(one_line, f"Error: {error}".split("\n")), sep="\n", file=sys.stderr)
        sys.exit(BAD_INPUT)
