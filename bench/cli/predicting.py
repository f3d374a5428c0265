"""A run's saved models in use: predict and demo."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bench
from bench.cli.shared import (
    Device,
    Only,
    console,
)


class RowFormat(StrEnum):
    csv = "csv"
    tsv = "tsv"
    jsonl = "jsonl"
    txt = "txt"


Plugin = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="The file of a plug-in method, which is then run. Repeatable."),
]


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
    show_predictions(rows, out, format, console(), console(stderr=True))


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

    with console(stderr=True).status("Loading the models"):
        page = bench.demo(run, only=only or (), port=port, device=device, plugin=plugin or ())
    with page:
        show_demo(page, console(), console(stderr=True))
        page.wait()
