"""`bench baseline`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.arguments import check_tolerance
from harness.store.folder import RunFolder
from harness.suite.overrides import chosen
from reports.gate.baseline_file import write_baseline
from reports.gate.snapshot import baseline_table, snapshot
from reports.results import Results
from reports.tables.table import Table


@dataclass(frozen=True)
class BaselineResult:
    path: Path
    table: Table

    @property
    def summary(self) -> pd.DataFrame:
        return self.table.data

    @property
    def warnings(self) -> Sequence[str]:
        return self.table.notes


def baseline(
    run: str | Path, out: str | Path, *, only: Sequence[str] = (), tolerance: float | None = None
) -> BaselineResult:
    """Write what `gate` needs of a finished run, without its texts.

    `tolerance` is the one to warn about seed noise for; by default the suite's margin.
    """
    check_tolerance(tolerance)
    results = Results(RunFolder(run))
    # A run made with --only lists the suite's baseline config even if it has no trials.
    planned = [config.name for config in results.run.configs if config.trials]
    configs = [results.config(name) for name in chosen(planned, only, str(run))]
    write_baseline(snapshot(results, configs), Path(out))
    table = baseline_table(results, configs, tolerance or results.suite.margin)
    return BaselineResult(Path(out), table)
