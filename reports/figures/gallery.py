"""Draw and save every figure that a run has the data for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from reports import costs
from reports.figures import canvas
from reports.figures.canvas import Picture
from reports.figures.curves import memory_picture, validation_picture
from reports.figures.matrices import confusion_picture, mcnemar_picture
from reports.figures.pareto import pareto_picture
from reports.figures.scores import differences_picture, rank_picture
from reports.results import Results
from reports.tables.table import Table
from reports.verdict.compare import Comparison


@dataclass(frozen=True)
class SavedFigure:
    png: Path
    caption: str


def painters(
    results: Results, comparisons: list[Comparison], mcnemar: Table | None
) -> dict[str, Callable[[], Picture | None]]:
    return {
        "differences": lambda: differences_picture(results, comparisons),
        "pareto_time": lambda: pareto_picture(results, costs.TIME),
        "pareto_memory": lambda: pareto_picture(results, costs.memory(results)),
        "pareto_energy": lambda: pareto_picture(results, costs.ENERGY),
        "pareto_parameters": lambda: pareto_picture(results, costs.PARAMETERS),
        "pareto_prediction_speed": lambda: pareto_picture(results, costs.PREDICTION_SPEED),
        "rank": lambda: rank_picture(results),
        "validation": lambda: validation_picture(results),
        "memory_trace": lambda: memory_picture(results),
        "confusion": lambda: confusion_picture(results),
        "mcnemar": lambda: mcnemar_picture(results, mcnemar),
    }


def write_figures(
    by_name: dict[str, Callable[[], Picture | None]], directory: Path
) -> dict[str, SavedFigure]:
    """An earlier report's figure is removed if the run no longer has its data."""
    saved = {}
    with canvas.styled():
        for name, paint in by_name.items():
            if picture := paint():
                saved[name] = SavedFigure(
                    canvas.save(picture.figure, directory, name), picture.caption
                )
            else:
                for suffix in canvas.SUFFIXES:
                    (directory / f"{name}{suffix}").unlink(missing_ok=True)
    return saved
