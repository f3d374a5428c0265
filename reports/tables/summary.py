"""The main table: efficiency and accuracy, a row a config."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from harness.metrics import METRICS
from harness.store.records import Trial
from reports import costs, words
from reports.notices import collapsed_seeds, notices
from reports.results import Config, Reading, Results, device_name, distinct, trained
from reports.tables.table import Column, Table

_MEMORY_SOURCES = {
    "nvml_process": "NVML's figure for the process",
    "nvml_device": "NVML's figure for the whole device, less its idle level",
    "torch_reserved": "what torch reserved",
}
_WHOLE_NUMBERS = [
    *(f"{part}_params" for part in ("trainable", "adapter", "head", "total")),
    "peak_host_bytes",
    "peak_device_bytes",
    "model_bytes",
    "search_trials",
]


def summary_table(results: Results) -> Table:
    data = pd.DataFrame([_row(results, config) for config in results.configs])
    data[_WHOLE_NUMBERS] = data[_WHOLE_NUMBERS].round().astype("Int64")
    memory = costs.memory(results)
    second_metric = "macro_f1" if results.suite.metric == "accuracy" else "accuracy"
    columns = [
        Column("config", "config"),
        Column("seeds_ok", "seeds", words.count),
        Column("score", metric_name(results), words.score, sd="score_sd"),
        Column(second_metric, words.METRIC_NAMES[second_metric], words.score, spare=2),
        Column("trainable_params", "trainable params", words.count, spare=1),
        Column("fit_s", costs.TIME.title, words.seconds, sd="fit_s_sd", relative_sd=True),
        Column("search_s", "search time", words.seconds, spare=1),
        Column(memory.column, memory.title, words.size),
        Column("energy_j", "energy", words.joules, spare=2),
        Column("predict_rows_per_s", "predicted rows/s", words.count, spare=2),
        Column("model_bytes", costs.SIZE.title, words.size, spare=2),
    ]
    rows = words.counted(len(results.truth), "test row")
    caption = f"{over_seeds(results)}, on {rows}. {conditions(results)}"
    title = f"{results.suite.name}: efficiency and accuracy"
    return Table("summary", title, data, columns, caption.strip(), notices(results))


def metric_name(results: Results) -> str:
    name = words.METRIC_NAMES[results.suite.metric]
    if only := results.suite.metric_labels:
        return f"{name.removeprefix('macro-') if len(only) == 1 else name} of {words.listed(only)}"
    return name


def over_seeds(results: Results) -> str:
    """What a table's figures are."""
    if all(len(config.ok) == 1 for config in results.finished):
        return "One seed a config"
    return "Means over seeds (± standard deviation)"


def bars(configs: Sequence[Config]) -> str:
    """What a figure's error bars are. A missing bar must not pass for a small one."""
    lone = [config.name for config in configs if config.seed_noise_unknown]
    if all(len(config.ok) == 1 for config in configs):
        return "One seed a config, so there are no error bars."
    lacking = f"; one seed gives none for {words.listed(lone)}" if lone else ""
    return f"Bars are one standard deviation over seeds{lacking}."


def conditions(results: Results) -> str:
    """Engine, precision and device, to which times and memory belong as much as to a method."""
    sources = distinct(trial.usage.memory_source for c in results.finished for trial in c.ok)
    on_gpu = [_MEMORY_SOURCES[source] for source in sources if source in _MEMORY_SOURCES]
    facts = {
        "Engine": _by_config(results, lambda config: config.engine),
        "Precision": _by_config(results, lambda config: config.precision),
        "Device": _by_config(results, lambda config: config.described(_device)),
        "GPU memory": " or ".join(on_gpu),
    }
    return " ".join(f"{name}: {value}." for name, value in facts.items() if value)


def _device(trial: Trial) -> str | None:
    return device_name(trial.hardware) if trained(trial) else None


def _by_config(results: Results, fact: Callable[[Config], str | None]) -> str:
    """One value, or the commonest last and the others with their configs."""
    names = defaultdict(list)
    for config in results.configs:
        if value := fact(config):
            names[value].append(config.name)
    values = sorted(names, key=lambda value: len(names[value]))
    if len(values) < 2:
        return "".join(values)
    rare = [f"{value} for {words.listed(names[value], most=30)}" for value in values[:-1]]
    return f"{'; '.join(rare)}; otherwise {values[-1]}"


def _row(results: Results, config: Config) -> dict[str, Any]:
    def mean(reading: Reading) -> float:
        value = config.mean(reading)
        return float("nan") if value is None else value

    def sd(reading: Reading) -> float:
        value = config.sd(reading)
        return float("nan") if value is None else value

    def parameters(part: str) -> Reading:
        return lambda trial: getattr(trial.details.parameters, part, None)

    def metric(name: str) -> Reading:
        return lambda trial: trial.test_scores.get(name)

    return {
        "config": config.name,
        "method": config.method,
        "model": config.settings.get("model"),
        "engine": config.engine,
        "precision": config.precision,
        "device": config.device,
        "seeds_ok": len(config.ok),
        "seeds_failed": len(config.failed),
        "seeds_pending": config.pending,
        "seeds_collapsed": len(collapsed_seeds(results, config)),
        "seeds_disturbed": sum(bool(trial.usage.disturbed) for trial in config.ok),
        "seeds_resumed": sum(trial.resumed_after_epoch is not None for trial in config.ok),
        **{
            f"{part}_params": mean(parameters(part))
            for part in ("trainable", "adapter", "head", "total")
        },
        "score": mean(results.score),
        "score_sd": sd(results.score),
        **{name: mean(metric(name)) for name in METRICS},
        "best_epoch": mean(lambda trial: trial.best_epoch),
        "train_s": mean(lambda trial: trial.times.train_s),
        "epoch_s": mean(costs.EPOCH_TIME.read),
        "fit_s": mean(costs.TIME.read),
        "trial_s": mean(costs.TRIAL_TIME.read),
        "peak_host_bytes": mean(costs.HOST_MEMORY.read),
        "peak_device_bytes": mean(costs.GPU_MEMORY.read),
        "memory_source": config.described(lambda trial: trial.usage.memory_source),
        "energy_j": mean(costs.ENERGY.read),
        "predict_rows_per_s": mean(costs.PREDICTION_SPEED.read),
        "model_bytes": mean(costs.SIZE.read),
        "tuned": next((words.settings(t.values) for t in config.search if t.picked), None),
        "search_trials": len(config.search) or None,
        "search_s": config.search_s or float("nan"),
        **{f"{name}_sd": sd(metric(name)) for name in METRICS},
        "fit_s_sd": sd(costs.TIME.read),
        "peak_host_bytes_sd": sd(costs.HOST_MEMORY.read),
        "peak_device_bytes_sd": sd(costs.GPU_MEMORY.read),
    }
