"""`bench compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.store.folder import RunFolder
from harness.suite.overrides import as_list
from reports.devices.build import DeviceReport, build_comparison


def compare(
    *runs: str | Path | Sequence[str | Path],
    price: Sequence[str] | Mapping[str, float] = (),
    out: str | Path | None = None,
) -> DeviceReport:
    """Set run folders from different machines side by side. Give them one by one, or in a list.

    `price` is what an hour costs, as {"H100": 2.49} or ["H100=2.49"].
    """
    paths = [path for run in runs for path in ([run] if isinstance(run, str | Path) else run)]
    prices = price if isinstance(price, Mapping) else as_list(price)
    return build_comparison([*map(RunFolder, paths)], prices, Path(out) if out else None)
