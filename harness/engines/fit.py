"""Fine-tune a transformer on the engine that the settings ask for."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import transformers

from harness.data.examples import Examples
from harness.engines.checkpoint import Checkpoints
from harness.engines.epochs import EpochJudge
from harness.engines.model import (
    build_model,
    count_parameters,
    load_config,
    load_tokenizer,
)
from harness.engines.packed.engine import PackedEngine
from harness.engines.packed.families import NotCovered
from harness.engines.packed.floor import step_flops
from harness.engines.packed.head import HeadEngine
from harness.engines.recipe import Recipe
from harness.engines.saved import probabilities, save_model
from harness.engines.staging import tokens_file
from harness.engines.stock import StockEngine
from harness.engines.tokens import Tokens, tokenize
from harness.methods.base import Prediction
from harness.methods.context import Context
from harness.methods.transformer import FineTuning, HeadOnly


class Engine(Protocol):
    model: Any
    optimizer: torch.optim.AdamW
    scaler: torch.GradScaler | None

    def warm_up(self) -> None:
        """Do all first-use work, and leave the weights as they were."""

    def train(self, judge: EpochJudge) -> None:
        """The epochs that the context does not have yet."""

    def logits(self, tokens: Tokens) -> np.ndarray: ...


def engine_class(name: str, settings: FineTuning) -> Callable[..., Engine]:
    if name == "stock":
        return StockEngine
    return HeadEngine if isinstance(settings, HeadOnly) else PackedEngine


@dataclass(frozen=True)
class FineTuned:
    settings: FineTuning
    tokenizer: Any
    engine: Engine
    context: Context

    def predict(self, examples: Examples) -> Prediction:
        tokens = tokenize(self.tokenizer, examples, self.settings)
        self.context.details.truncated_share["test"] = float(tokens.cut.mean())
        return probabilities(self.engine.logits(tokens))

    def save(self, folder: Path) -> None:
        name = self.settings.model
        revision = None if Path(name).is_dir() else self.context.inspection.inputs["model"]
        # Then `truncation=True` on the saved tokenizer cuts texts as training did.
        self.tokenizer.model_max_length = self.settings.max_length
        base = self.context.inspection.locations["model"]
        save_model(self.engine.model, self.tokenizer, folder, base, name, revision)


def fit(settings: FineTuning, train: Examples, validation: Examples, context: Context) -> FineTuned:
    details = context.details
    with context.clock.phase("load"):
        tokenizer = load_tokenizer(context.inspection.locations["model"])
    with context.clock.phase("prepare"):
        tokens = {
            split: Tokens.load(tokens_file(settings, context.task, split))
            for split in ("train", "validation")
        }
    # Done once for many trials, but charged to each, as the SVM is for its features.
    context.clock.carried["prepare"] = sum(float(each.seconds) for each in tokens.values())
    details.truncated_share = {split: float(each.cut.mean()) for split, each in tokens.items()}
    details.precision = context.inspection.inputs["precision"]
    recipe = Recipe(settings, train.labels, len(context.task.labels), context.seed)

    engine = _start(recipe, tokenizer, tokens["train"], context)
    details.parameters = count_parameters(engine.model, engine.optimizer)
    details.step_flops = step_flops(engine.model, tokens["train"], recipe)
    judge = EpochJudge(
        recipe,
        context,
        Checkpoints(engine.optimizer, engine.scaler, context),
        validation.labels,
        lambda: probabilities(engine.logits(tokens["validation"])),
    )
    with judge.training():
        engine.train(judge)
        engine.optimizer.state.clear()  # or restoring and saving would set the memory peak
    return FineTuned(settings, tokenizer, engine, context)


def _start(recipe: Recipe, tokenizer: Any, tokens: Tokens, context: Context) -> Engine:
    """A warm engine: the one asked for, or stock where packed cannot vouch for the result."""
    settings, source = recipe.settings, context.inspection.locations["model"]

    def start(name: str) -> Engine:
        context.details.engine = name
        with context.clock.phase("load"):
            transformers.set_seed(context.seed)
            config = load_config(source, settings, context.task.labels, tokenizer)
            model = build_model(source, settings, config)
            engine = engine_class(name, settings)(model, tokenizer, tokens, recipe, context)
        with context.clock.phase("warmup"):
            engine.warm_up()
        return engine

    try:
        return start(settings.engine)
    except NotCovered as reason:
        context.details.engine_note = f"Trained on stock, because {reason}."
    gc.collect()
    torch.cuda.empty_cache()
    return start("stock")
