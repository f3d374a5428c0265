"""From several run folders to a folder that compares them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.text import Text

from harness.errors import InputError
from harness.store.folder import RunFolder
from reports.devices import prices as pricing
from reports.devices.align import Alignment
from reports.devices.caveats import caveats
from reports.devices.figures import painters
from reports.devices.tables import best_batches_table, choices_table, devices_table
from reports.figures.gallery import write_figures
from reports.page.render import fill
from reports.results import Results
from reports.tables.formats import FORMATS, render, write_table, write_text
from reports.tables.table import Table
from reports.terminal import show_table
from reports.words import one_line


@dataclass(frozen=True, eq=False, repr=False)
class DeviceReport:
    path: Path
    tables: dict[str, Table]
    """devices, choices and, for a grid of batch sizes, best_batches."""

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each config on each device."""
        return self.tables["devices"].data

    @property
    def choices(self) -> pd.DataFrame:
        """The fastest and the cheapest device, a row a config."""
        return self.tables["choices"].data

    @property
    def notes(self) -> Sequence[str]:
        return self.tables["devices"].notes

    @property
    def page(self) -> Path:
        return self.path / "index.html"

    def table(self, format: str = "md") -> str:
        """The main table as md, csv, latex or json."""
        return render(self.tables["devices"], format)

    def __repr__(self) -> str:
        return f"<DeviceReport {self.path}>"


def build_comparison(
    folders: Sequence[RunFolder], price: Sequence[str] | Mapping[str, float], out: Path | None
) -> DeviceReport:
    given = pricing.parse(price)
    alignment = Alignment([Results(folder) for folder in folders])
    prices = pricing.assign(given, alignment.entries)
    name = alignment.first.suite.name
    out = out or Path("runs", f"{name}-devices")
    every_table = {
        "devices": devices_table(alignment, prices, caveats(alignment, prices)),
        "choices": choices_table(alignment, prices),
        "best_batches": best_batches_table(alignment, prices),
    }
    tables = {stem: table for stem, table in every_table.items() if table}
    try:
        if out.exists() and any(out.iterdir()) and not _is_comparison(out):
            raise InputError(f"{out} holds other files than a comparison's. Choose another --out.")
        for table in tables.values():
            write_table(table, out)
        for stem in every_table.keys() - tables.keys():
            for suffix, _ in FORMATS.values():
                (out / f"{stem}{suffix}").unlink(missing_ok=True)
        figures = write_figures(painters(alignment, prices), out / "figures")
        write_text(out / "index.html", fill("devices.html", tables, figures, name=name))
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error}. Choose another --out.") from None
    return DeviceReport(out, tables)


def show(report: DeviceReport, console: Console) -> None:
    for table in report.tables.values():
        for part in _halves(table) if "speedup" in table.data else [table]:
            show_table(part, console)
    console.print(Text(one_line(f"Full comparison: {report.page}")), soft_wrap=True)


def _halves(table: Table) -> list[Table]:
    """A terminal is too narrow for all the columns, and none of them can be spared."""
    second = ("peak_device_bytes", "peak_host_bytes", "energy_j", "score")
    speed = [column for column in table.columns if column.key not in second]
    rest = [column for column in table.columns if column.is_text or column.key in second]
    return [
        replace(table, columns=speed, notes=()),
        replace(table, columns=rest, title="Memory, energy and score", caption=""),
    ]


def _is_comparison(folder: Path) -> bool:
    return all((folder / f"devices{suffix}").exists() for suffix, _ in FORMATS.values())
