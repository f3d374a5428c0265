"""What the commands print, besides a report. Users' text is never read as markup."""

import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.labelled import AS_TEXT
from reports import words
from reports.terminal import show_notes, show_text

if TYPE_CHECKING:
    from bench.commands.demo import Demo
    from bench.commands.run import DryRun
    from harness.suite.starter import Starter

_MOST_ROWS, _MOST_SCORES, _MOST_CHARACTERS = 50, 4, 200
_TERMINAL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show_dry_run(plan: "DryRun", console: Console) -> None:
    trials = plan.trials.drop(columns="model_bytes").assign(
        steps=plan.trials["steps"].map(words.whole, na_action="ignore"),
        model=plan.trials["model_bytes"].map(words.size, na_action="ignore"),
    )
    _show_frame(trials, console)
    pending = plan.trials[plan.trials["status"] != "finished"]
    steps = f", with {words.counted(n, 'step')}" if (n := pending["steps"].sum()) else ""
    unsized = ", besides models of unknown size" if pending["model_bytes"].isna().any() else ""
    show_text(
        f"{len(pending)} of {words.counted(len(trials), 'trial')} to run{steps}. They need up to "
        f"{words.size(plan.disk_bytes)} of disk in {plan.path}{unsized}; "
        f"{words.size(plan.free_bytes)} is free.",
        console,
    )
    show_notes(plan.notes, console)


def show_doctor(findings: pd.DataFrame, console: Console) -> None:
    marks = findings["ok"].map({True: "ok", False: "FAILED"})
    _show_frame(findings.assign(ok=marks), console)


def show_starter(starter: "Starter", console: Console) -> None:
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


def show_predictions(
    rows: pd.DataFrame, out: Path | None, format: str | None, console: Console, aside: Console
) -> None:
    notes = list(rows.attrs["notes"])
    if out:
        show_text(f"Wrote {words.counted(len(rows), 'row')} to {out}.", console)
    elif format or not sys.stdout.isatty():
        # Piped text too may end in a terminal. In JSON, the escape reads as the character did.
        text = AS_TEXT[format or "csv"](rows)
        text = _TERMINAL_CODES.sub(lambda code: f"\\u{ord(code[0]):04x}", text)
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        _show_frame(_for_the_eye(rows.head(_MOST_ROWS)), console)
        if not rows.attrs["probabilities"] and rows.columns[-1] != "predicted":
            show_text("These scores rank the labels, and are not probabilities.", console, "dim")
        if len(rows) > _MOST_ROWS:
            notes.append(
                f"These are the first {_MOST_ROWS} of {len(rows):,} rows. "
                "For all of them, give --out FILE or --format csv."
            )
    show_notes(notes, aside)


def _for_the_eye(rows: pd.DataFrame) -> pd.DataFrame:
    scores = rows.filter(regex="^score_")
    texts = rows.drop(columns=scores.columns).astype(str)
    texts = texts.map(lambda t: t if len(t) <= _MOST_CHARACTERS else f"{t[:_MOST_CHARACTERS]}…")
    if scores.shape[1] > _MOST_SCORES:
        scores = scores.max(axis=1).to_frame("score")
    return texts.join(scores.map(words.score))


def show_demo(demo: "Demo", console: Console, aside: Console) -> None:
    show_notes(demo.notes, aside)
    console.print(
        Text(f"{words.counted(len(demo.models), 'model')} at {demo.url} (Ctrl-C stops it)"),
        soft_wrap=True,
    )


def _show_frame(frame: pd.DataFrame, console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in frame.columns:
        table.add_column(Text(words.one_line(heading)), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(Text("" if pd.isna(cell) else words.one_line(str(cell))) for cell in row))
    console.print(table)
