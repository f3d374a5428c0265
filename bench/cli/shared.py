"""What several commands have in common: options, exit codes and the console."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from rich.console import Console

FAILED, BAD_INPUT = 1, 2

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


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr)
