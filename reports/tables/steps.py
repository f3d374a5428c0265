"""The speed benchmark's table: each step against its floor, and each engine against `packed`."""

from typing import Any

import pandas as pd

from harness.store.records import Trial
from reports import costs, words
from reports.results import Config, Reading, Results
from reports.tables.summary import conditions, over_seeds
from reports.tables.table import Column, Table


def step_ms(trial: Trial) -> float | None:
    """Of the last epoch, which leaves compilation out."""
    return 1000 * trial.epochs[-1].train_s / trial.epochs[-1].steps if trial.epochs else None


def floor_ms(trial: Trial) -> float | None:
    return _over(trial.details.step_flops, trial.details.matrix_flops_per_s, 1000)


def steps_table(results: Results) -> Table | None:
    stepped = [config for config in results.finished if config.values(step_ms)]
    if not results.suite.floor or not stepped:
        return None
    data = pd.DataFrame(
        [_row(results, config, _packed_peer(config, stepped)) for config in stepped]
    )
    columns = [
        Column("config", "config"),
        Column("step_ms", "step ms", words.figure, sd="step_ms_sd", relative_sd=True),
        Column("floor_ms", "floor ms", words.figure, spare=1),
        Column("step_over_floor", "step ÷\u00a0floor", words.ratio),
        Column("step_ratio", "step ÷\u00a0packed", words.ratio),
        Column("fit_ratio", "fit ÷\u00a0packed", words.ratio),
        Column("trial_ratio", "trial ÷\u00a0packed", words.ratio),
        Column("predict_time_ratio", "predict ÷\u00a0packed", words.ratio),
        Column("memory_ratio", "memory ÷\u00a0packed", words.ratio),
    ]
    caption = (
        "A step is the mean of the last epoch. Its floor is its matrix work over the device's "
        "measured matrix rate. ÷ packed is the row's time or peak memory over that of the same "
        "method on packed: 2× is twice as slow, or twice as large. "
        f"{over_seeds(results)}. {conditions(results)}"
    )
    return Table("steps", "Step time", data, columns, caption)


def _packed_peer(config: Config, configs: list[Config]) -> Config | None:
    """Of the same method's configs that ran on `packed`, the one with the closest settings."""

    def differences(peer: Config) -> int:
        return sum(peer.settings.get(key) != value for key, value in config.settings.items())

    peers = [peer for peer in configs if peer.method == config.method and peer.engine == "packed"]
    return min(peers, key=differences, default=None)


def _row(results: Results, config: Config, packed: Config | None) -> dict[str, Any]:
    def against_packed(reading: Reading) -> float | None:
        return _over(config.mean(reading), packed.mean(reading)) if packed else None

    return {
        "config": config.name,
        "method": config.method,
        "engine": config.engine,
        "packed_config": packed.name if packed else None,
        "step_ms": config.mean(step_ms),
        "step_ms_sd": config.sd(step_ms),
        "floor_ms": config.mean(floor_ms),
        "step_over_floor": _over(config.mean(step_ms), config.mean(floor_ms)),
        "step_ratio": against_packed(step_ms),
        "fit_ratio": against_packed(costs.TIME.read),
        "trial_ratio": against_packed(costs.TRIAL_TIME.read),
        "predict_time_ratio": _over(1, against_packed(costs.PREDICTION_SPEED.read)),
        "memory_ratio": against_packed(costs.memory(results).read),
    }


def _over(top: float | None, bottom: float | None, scale: float = 1) -> float | None:
    return scale * top / bottom if top is not None and bottom else None
