"""A config's saved model, from a run folder that may be someone else's."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.data.examples import Examples
from harness.errors import InputError, suggest
from harness.methods import METHODS
from harness.methods.base import Method, Prediction, Predictor
from harness.store.folder import TRIAL_FILE, RunFolder
from harness.store.records import Run, RunConfig, Trial
from harness.suite.validation import validate

Plugins = str | Path | Sequence[str | Path]
"""The files that the user allows to run."""

_ROWS_AT_ONCE = 4096


class SavedModel:
    """Making one checks that the model is there. Its files are read at first use."""

    def __init__(
        self, folder: RunFolder, run: Run, name: str, device: str, plugins: Plugins = ()
    ) -> None:
        configs = {config.name: config for config in run.configs}
        if name not in configs:
            raise InputError(f"{folder.path} has no config '{name}'. {suggest(name, configs)}")
        self.name, self.labels, self.device = name, run.labels, check_device(device)
        self.trial = _saved_trial(folder, run, configs[name])
        self.path = folder.model_dir(self.trial.key)
        # The trial's settings, since those in run.json lack what `tune` picked.
        where = str(folder.trial_dir(self.trial.key) / TRIAL_FILE)
        self.method = validate(_method_class(self.trial, name, plugins), self.trial.settings, where)

    @cached_property
    def predictor(self) -> Predictor:
        with self._on_device(), self._explained("be loaded"):
            return self.method.load(self.path, self.labels, "cpu" if self.gpu is None else "cuda")

    @cached_property
    def gpu(self) -> int | None:
        """The number of the GPU that it runs on."""
        if self.device == "cpu" or not self.method.uses_gpu:
            return None
        import torch

        if (number := int(self.device.partition(":")[2] or 0)) < torch.cuda.device_count():
            return number
        if self.device != "auto":
            raise InputError(
                f"--device {self.device} was asked for, and torch finds no such GPU. "
                "Use --device cpu."
            )
        return None

    def predict(
        self,
        texts: list[str],
        pairs: list[str] | None,
        on_rows: Callable[[int], object] = lambda _: None,
    ) -> Prediction:
        """`on_rows` is called with the size of each part that is done."""
        predictor, parts = self.predictor, []
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            examples = Examples.unlabelled(texts[rows], pairs and pairs[rows])
            with self._on_device(), self._explained("predict"):
                parts.append(self._checked(predictor.predict(examples), len(examples)))
            on_rows(len(examples))
        scores = [part.scores for part in parts if part.scores is not None]
        return Prediction(
            np.concatenate([part.labels for part in parts]),
            np.concatenate(scores) if scores else None,
        )

    def _checked(self, prediction: Prediction, rows: int) -> Prediction:
        labels, scores, classes = prediction.labels, prediction.scores, len(self.labels)
        if np.shape(labels) != (rows,) or not np.isin(labels, range(classes)).all():
            raise ValueError("it did not give one of the run's labels for each text")
        if scores is not None and (
            scores.shape != (rows, classes) or not np.isfinite(scores).all()
        ):
            raise ValueError("it did not give a finite score for each text and label")
        return prediction

    def _on_device(self) -> AbstractContextManager[object]:
        if self.gpu is None:
            return nullcontext()
        import torch

        return torch.cuda.device(self.gpu)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        """Each library has errors of its own for a damaged file, so all are caught."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            remedy = (
                "Free some memory, or choose another --device."
                if "memory" in cause.lower()
                else f"If {self.path} is damaged, restore it from a copy."
            )
            raise InputError(
                f"The model of '{self.name}' could not {action} ({cause}). {remedy}"
            ) from error


def check_device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"Unknown device '{device}'. Choose auto, cpu, cuda or cuda:N.")
    return device


def _saved_trial(folder: RunFolder, run: Run, config: RunConfig) -> Trial:
    if config.model and folder.model_dir(config.model).is_dir():
        trial = folder.trial(config.model)
        if trial is None or trial.key != config.model or trial.labels != run.labels:
            raise InputError(
                f"{folder.trial_dir(config.model)} does not describe the model of "
                f"'{config.name}'. Restore it from a copy, or use another folder."
            )
        return trial
    others = [c.name for c in run.configs if c.model and folder.model_dir(c.model).is_dir()]
    raise InputError(
        f"'{config.name}' has no saved model: {_why_no_model(folder, config)}"
        + (f" These have one: {', '.join(others)}." if others else "")
    )


def _why_no_model(folder: RunFolder, config: RunConfig) -> str:
    trials = folder.trials(config)
    if not METHODS.get(config.method, Method).trains:
        return "it holds predictions that were made elsewhere."
    if not trials:
        return "it has not been trained yet. Train it with `bench run`."
    if not any(trial.status == "ok" for trial in trials):
        cause = f" ({trials[0].failure.message.rstrip('.')})" if trials[0].failure else ""
        return f"its training failed{cause}. Mend that, and train it with `bench run`."
    return (
        f"it is no longer in {folder.path / 'models'}. Restore that folder from a copy, or run "
        "the suite again with another --out."
    )


def _method_class(trial: Trial, name: str, plugins: Plugins) -> type[Method]:
    """A plug-in comes only from a file that the user named, whatever the run folder says."""
    if trial.method in METHODS:
        return METHODS[trial.method]
    raise InputError(
        f"'{name}' has the method '{trial.method}', which this release lacks. "
        "Upgrade finetune-bench."
    )
