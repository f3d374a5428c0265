"""From data to a run: init, run and doctor."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import bench
from bench.cli.shared import (
    FAILED,
    Accelerator,
    Data,
    Device,
    Devices,
    Only,
    Ray,
    Set,
    Threads,
    console,
)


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

    show_starter(bench.init(data, out=out, text=text, label=label, set=set_ or ()), console())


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
        show_dry_run(result, console())
        return
    if isinstance(result, ComparedRuns):
        from reports.devices.build import show as show_comparison

        for each in result.runs.values():
            show(each.report, console())
        show_comparison(result.comparison, console())
    else:
        show(result.report, console())
    if result.failed:
        raise typer.Exit(FAILED)


def doctor(device: Device = "auto") -> None:
    """Show what this machine can train and measure. It runs a short self-test."""
    from bench.views import show_doctor

    with console(stderr=True).status("Training tiny models"):
        findings = bench.doctor(device=device)
    show_doctor(findings, console())
    if findings["ok"].eq(False).any():
        raise typer.Exit(FAILED)
