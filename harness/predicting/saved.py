"""A config's saved model, from a run folder that may be someone else's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.data.examples import Examples
from harness.errors import InputError, suggest
from harness.methods import METHODS, method_named
from harness.methods.base import Method, Prediction, Predictor
from harness.methods.plugin import is_plugin, plugin_digest
from harness.predicting.drift import answers_as_stored, what_changed
from harness.running.devices import one_device
from harness.running.guest import Checked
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
        self.name, self.labels, self.device = name, run.labels, one_device(device)
        self.trial = _saved_trial(folder, run, configs[name])
        self.path = folder.model_dir(self.trial.key)
        self._folder, self._run = folder, run
        self._plugin = _plugin_file(self.trial.method, name, plugins)
        kind = method_named(self.trial.method, self._plugin)
        where = str(folder.trial_dir(self.trial.key) / TRIAL_FILE)
        self.method = validate(kind, self.trial.settings, where)

    @cached_property
    def predictor(self) -> Predictor:
        with self._on_device(), self._explained("be loaded"):
            loaded = self.method.load(self.path, self.labels, "cpu" if self.gpu is None else "cuda")
            predictor = Checked(loaded, len(self.labels))
            source = plugin_digest(self.trial.method, self._plugin) if self._plugin else None
            changed = what_changed(self.trial, self.method, source)
            if changed and not answers_as_stored(
                predictor.predict, self._folder, self._run, self.trial, self.method.uses_gpu
            ):
                raise InputError(
                    f"The model of '{self.name}' no longer gives its stored test predictions. "
                    f"What changed since it was trained: {'; '.join(changed)}. Go back to that, "
                    "or train it again with `bench run`."
                )
            return predictor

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
                parts.append(part := predictor.predict(examples))
                if part.scores is not None and not np.isfinite(part.scores).all():
                    raise ValueError("its scores are not all numbers")
            on_rows(len(examples))
        scores = [part.scores for part in parts if part.scores is not None]
        return Prediction(
            np.concatenate([part.labels for part in parts]),
            np.concatenate(scores) if scores else None,
        )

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
            cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300].rstrip(".")
            remedy = (
                "Free some memory, or choose another --device."
                if "memory" in cause.lower()
                else f"Check {self._plugin}, and that {self.path} is whole."
                if self._plugin
                else f"If {self.path} is damaged, restore it from a copy."
            )
            raise InputError(
                f"The model of '{self.name}' could not {action} ({cause}). {remedy}"
            ) from error


def _saved_trial(folder: RunFolder, run: Run, config: RunConfig) -> Trial:
    if config.model and folder.model_dir(config.model).is_dir():
        trial = folder.trial(config.model)
        if trial is None or trial.key != config.model or trial.labels != run.labels:
            raise InputError(
                f"{folder.trial_dir(config.model)} does not describe the model of "
                f"'{config.name}'. Restore it from a copy, or use another folder."
            )
        return trial
    raise InputError(f"'{config.name}' has no saved model: {_why_no_model(folder, config)}")


def _why_no_model(folder: RunFolder, config: RunConfig) -> str:
    trials = folder.trials(config)
    if not METHODS.get(config.method, Method).trains:
        return "it holds predictions that were made elsewhere."
    if not trials:
        return "it has not been trained yet. Train it with `bench run`."
    if not any(trial.status == "ok" for trial in trials):
        cause = f" ({trials[0].failure.message.rstrip('.')})" if trials[0].failure else ""
        return f"its training failed{cause}. Mend that, and train it with `bench run`."
    if not any(trial.model_bytes for trial in trials):
        return "its method saved nothing. Give what `fit` returns a `save`, and train it again."
    return (
        f"it is no longer in {folder.path / 'models'}. Restore that folder from a copy, or run "
        "the suite again with another --out."
    )


def _plugin_file(method: str, name: str, plugins: Plugins) -> Path | None:
    """Only ever a file that the user named, whatever the run folder says."""
    if not is_plugin(method):
        return None
    module, _, kind = method.partition(":")
    parts = tuple(module.split("."))
    if not all(map(str.isidentifier, [*parts, kind])):
        raise InputError(f"'{name}' has the method {method!r}, and that is no name of one.")
    for file in map(Path, [plugins] if isinstance(plugins, str | Path) else plugins):
        if not file.is_file():
            raise InputError(f"--plugin {file} is no file. Give the plug-in's .py file.")
        place = file.absolute().parent if file.name == "__init__.py" else file.absolute()
        if place.with_suffix("").parts[-len(parts) :] == parts:
            return file.absolute()
    raise InputError(
        f"'{name}' needs the plug-in {method}, and no code is run unless you name it. "
        f"If you trust that file, give it as --plugin {'/'.join(parts)}.py."
    )
