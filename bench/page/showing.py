"""What the demo shows of a run: each model's answer to a text, and the errors that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import pandas as pd

from harness.data.clean import clean
from harness.errors import InputError
from harness.methods import METHODS
from harness.predicting.saved import Plugins, SavedModel
from harness.predicting.sources import text_columns
from harness.predicting.texts import from_list
from harness.running.devices import one_device
from harness.store.folder import RunFolder
from harness.suite.overrides import chosen
from reports.checks import check_run
from reports.errors.analysis import analyse, pick_configs
from reports.errors.rules import read_rules
from reports.results import Results

_NO_DOWNLOAD = "The demo downloads nothing: use the config once with `bench predict`, which does."


@dataclass(frozen=True)
class Answer:
    model: SavedModel
    label: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    latency_s: float | None = None
    cleaned: list[str] | None = None
    """None where a plug-in cleans in its own way."""
    failure: str | None = None


class Showing:
    def __init__(
        self, folder: RunFolder, only: Sequence[str], device: str, plugins: Plugins
    ) -> None:
        self.run = folder.run()
        check_run(self.run, folder.run_file)
        self.columns = text_columns(self.run.suite.data)
        self.models: list[SavedModel] = []
        self.notes: list[str] = []
        self.shared_errors = pd.DataFrame()
        self._folder, self._device, self._plugins = folder, one_device(device), plugins
        self._names = chosen([config.name for config in self.run.configs], only, str(folder.path))

    def load(self) -> None:
        for name in self._names:
            try:
                self.models.append(self._warm_model(name))
            except InputError as error:
                note = str(error) if f"'{name}'" in str(error) else f"'{name}': {error}"
                self.notes.append(f"{note} {_NO_DOWNLOAD}" if "the hub" in note else note)
        if not self.models:
            raise InputError("\n".join(["No model can be shown.", *self.notes]))
        try:
            self.shared_errors = self._find_shared_errors()
        except InputError as error:
            self.notes.append(f"No shared error can be drawn. {error}")

    def answers(self, parts: Sequence[str]) -> list[Answer]:
        """To one text, or to the two parts of a pair."""
        texts = from_list([tuple(parts)], len(parts), "The text").rows.iloc[0, 1:].tolist()
        return [self._answer(model, texts) for model in self.models]

    def _warm_model(self, name: str) -> SavedModel:
        """Used once, so that no latency shown holds loading or other first-use work."""
        from huggingface_hub import constants

        was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
        try:
            model = SavedModel(self._folder, self.run, name, self._device, self._plugins)
            model.predict(["warm"], ["up"] if len(self.columns) == 2 else None)
        finally:
            constants.HF_HUB_OFFLINE = was_offline
        return model

    def _answer(self, model: SavedModel, texts: list[str]) -> Answer:
        start = perf_counter()
        try:
            prediction = model.predict(texts[:1], texts[1:] or None)
        except InputError as error:
            return Answer(model, failure=str(error))
        latency_s, labels = perf_counter() - start, self.run.labels
        scores = [] if prediction.scores is None else prediction.scores[0].tolist()
        cleaning = getattr(model.method, "clean", None) if model.trial.method in METHODS else None
        return Answer(
            model,
            labels[prediction.labels[0]],
            dict(zip(labels, scores, strict=False)),
            latency_s,
            None if cleaning is None else clean(texts, cleaning),
        )

    def _find_shared_errors(self) -> pd.DataFrame:
        """The test rows that the shown models all got wrong: id, text, pair, label and cause."""
        results, shown = Results(self._folder), [model.name for model in self.models]
        configs = [config for config in pick_configs(results, ()) if config.name in shown]
        analysis = analyse(results, configs or pick_configs(results, shown), read_rules())
        return results.test.assign(cause=np.array(analysis.causes)[analysis.cause])[analysis.shared]
