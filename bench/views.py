"""What the commands print, besides a report. Users' text is never read as markup."""

import shlex

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.commands.run import DryRun
from harness.suite.starter import Starter
from reports import words
from reports.terminal import show_notes, show_text


def show_dry_run(plan: DryRun, console: Console) -> None:
    trials = plan.trials.drop(columns="model_bytes").assign(
        steps=plan.trials["steps"].map(words.whole, na_action="ignore"),
        model=plan.trials["model_bytes"].map(words.size, na_action="ignore"),
    )
    _show_frame(trials, console)
    pending = plan.trials[plan.trials["status"] != "finished"]
    show_text(
        f"{len(pending)} of {words.counted(len(trials), 'trial')} to run, with "
        f"{words.counted(pending['steps'].sum(), 'step')}. They need up to "
        f"{words.size(plan.disk_bytes)} of disk in {plan.path}; "
        f"{words.size(plan.free_bytes)} is free.",
        console,
    )
    show_notes(plan.notes, console)


def show_doctor(findings: pd.DataFrame, console: Console) -> None:
    marks = findings["ok"].map({True: "ok", False: "FAILED"})
    _show_frame(findings.assign(ok=marks), console)


def show_starter(starter: Starter, console: Console) -> None:
    splits = ", ".join(f"{rows:,} {split}" for split, rows in starter.split_rows.items())
    show_text(
        f"Read {words.counted(starter.rows, 'row')} ({splits}), with the text in column "
        f"{starter.text!r} and the label in column {starter.label!r}.",
        console,
    )
    examples = [
        (label, starter.class_counts[label], text[:120]) for label, text in starter.examples
    ]
    _show_frame(pd.DataFrame(examples, columns=["class", "rows", "example"]), console)
    if unshown := len(starter.class_counts) - len(examples):
        show_text(f"and {unshown} more classes", console)
    show_notes(starter.notes, console)
    command = f"bench run {shlex.quote(str(starter.suite))}"
    console.print(Text(words.one_line(f"Wrote the suite. Next: {command}")), soft_wrap=True)


def _show_frame(frame: pd.DataFrame, console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in frame.columns:
        table.add_column(heading, overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(Text("" if pd.isna(cell) else words.one_line(str(cell))) for cell in row))
    console.print(table)
