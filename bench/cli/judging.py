"""From runs to decisions: report, compare, baseline and gate."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import bench
from bench.cli.shared import (
    Accelerator,
    Data,
    Devices,
    Only,
    Ray,
    Set,
    Threads,
    Tolerance,
    console,
)


class Format(StrEnum):
    md = "md"
    csv = "csv"
    latex = "latex"
    json = "json"


MainTable = Annotated[Format | None, Option(help="Print the main table in this format.")]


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
        show(result, console())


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
        show(result, console())


def baseline(
    run: Annotated[Path, Argument(help="A finished run folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="The JSON file to write.")],
    only: Only = None,
    tolerance: Tolerance = None,
) -> None:
    """Write a file to gate later changes against. It is small, and holds no texts."""
    from reports.terminal import show_table, show_text

    result = bench.baseline(run, out, only=only or (), tolerance=tolerance)
    show_table(result.table, console())
    show_text(f"Wrote {result.path}.", console())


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
        show_dry_run(result, console())
        return
    show(result, console())
    raise typer.Exit(result.exit_code)
