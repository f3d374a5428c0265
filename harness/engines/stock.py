"""The stock engine: `transformers.Trainer`, set up as a skilled user would."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import Dataset, Sampler
from transformers import (
    DataCollatorWithPadding,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from harness.engines.epochs import EpochJudge
from harness.engines.recipe import MAX_GRAD_NORM, Loss, Recipe
from harness.engines.tokens import Tokens
from harness.methods.context import Context
from harness.methods.transformer import FineTuning

GPU_PREDICTION_ROWS = 128  # on a CPU a larger batch only adds padding


def prediction_rows(settings: FineTuning, device: str) -> int:
    return max(settings.batch_size, GPU_PREDICTION_ROWS * (device == "cuda"))


def collator(tokenizer: Any, settings: FineTuning) -> DataCollatorWithPadding:
    padding = "max_length" if settings.padding == "max_length" else "longest"
    return DataCollatorWithPadding(tokenizer, padding, settings.max_length)


class StockEngine:
    def __init__(
        self, model: Any, tokenizer: Any, tokens: Tokens, recipe: Recipe, context: Context
    ) -> None:
        settings, precision = recipe.settings, context.inspection.inputs["precision"]
        on_gpu = context.task.hardware.device == "cuda"
        # cuDNN's attention is compiled for each new shape, which costs seconds as lengths vary.
        torch.backends.cuda.enable_cudnn_sdp(settings.padding == "max_length")
        arguments = TrainingArguments(
            output_dir=str(context.scratch / "trainer"),
            per_device_train_batch_size=settings.batch_size,
            per_device_eval_batch_size=prediction_rows(settings, context.task.hardware.device),
            gradient_accumulation_steps=settings.accumulation,
            max_grad_norm=MAX_GRAD_NORM,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            use_cpu=not on_gpu,
            torch_compile=settings.compile,
            train_sampling_strategy="group_by_length"
            if settings.padding == "grouped"
            else "random",
            seed=recipe.seed,
            label_names=["labels"],
            remove_unused_columns=False,
            logging_strategy="epoch",
            logging_nan_inf_filter=False,  # it would wait for the device at every step
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        if settings.recomputes_layers:
            enable = getattr(model, "activation_checkpointing_enable", None)  # its newer name
            (enable or model.gradient_checkpointing_enable)({"use_reentrant": False})
        self.model = model.to(arguments.device)
        self.optimizer = recipe.optimizer(model)
        self._recipe = recipe
        self._rows = _Rows(tokens, recipe.labels)
        self._loss = recipe.loss(arguments.device)
        self._trainer = _OrderedTrainer(
            model=model,
            args=arguments,
            train_dataset=self._rows,
            data_collator=collator(tokenizer, settings),
            optimizers=(self.optimizer, None),
            compute_loss_func=self._share_of_loss,
            preprocess_logits_for_metrics=lambda out, _: out[0] if isinstance(out, tuple) else out,
        )
        self._trainer.loss = self._loss
        self.scaler = self._trainer.accelerator.scaler
        self._trainer.remove_callback(PrinterCallback)

    def warm_up(self) -> None:
        """Load a GPU's kernels with one forward and backward pass."""
        trainer, size = self._trainer, self._recipe.settings.batch_size
        if trainer.args.device.type == "cuda":
            rows = [self._rows[row] for row in self._recipe.batches(0)[0][:size]]
            with trainer.accelerator.autocast():
                batch = trainer.data_collator(rows).to(trainer.args.device)
                loss = trainer.compute_loss(self.model.train(), dict(batch))
            loss.backward()
            self.model.zero_grad()

    def train(self, judge: EpochJudge) -> None:
        trainer, recipe, first = self._trainer, self._recipe, len(judge.context.epochs)
        done = first * recipe.steps_per_epoch
        trainer.args.num_train_epochs = recipe.settings.epochs - first
        trainer.lr_scheduler = LambdaLR(self.optimizer, lambda step: recipe.lr_factor(done + step))
        if recipe.settings.padding != "grouped":
            trainer.order = _RecipeOrder(recipe, first)
        trainer.add_callback(_Epochs(judge, recipe, done))
        trainer.train()

    def logits(self, tokens: Tokens) -> np.ndarray:
        # Labels that nothing reads: without any, Trainer passes None to the loss.
        rows = _Rows(tokens, np.zeros(len(tokens), int))
        return self._trainer.predict(rows).predictions

    def _share_of_loss(self, outputs: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
        """Trainer adds up the losses of an update's parts."""
        loss, whole = self._loss(outputs["logits"], labels), self._trainer.weight_of_update
        return loss if whole is None else loss * (self._loss.weight(labels) / whole)


class _Rows(Dataset):
    def __init__(self, tokens: Tokens, labels: np.ndarray) -> None:
        self._tokens, self._labels = tokens, labels

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return {**self._tokens[row], "labels": int(self._labels[row])}


class _RecipeOrder(Sampler):
    def __init__(self, recipe: Recipe, first_epoch: int) -> None:
        self._recipe, self._first, self._epoch = recipe, first_epoch, 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._recipe.labels)

    def __iter__(self) -> Iterator[int]:
        return iter(self._recipe.order(self._first + self._epoch).tolist())


class _OrderedTrainer(Trainer):
    order: Sampler | None = None
    loss: Loss
    weight_of_update: Any = None
    """Set where an update has several parts."""

    def get_batch_samples(self, *arguments: Any) -> Any:
        parts, count = super().get_batch_samples(*arguments)
        weights = (self.loss.weight(part["labels"].to(self.args.device)) for part in parts)
        self.weight_of_update = sum(weights) if len(parts) > 1 else None
        return parts, count

    def _get_train_sampler(self, *arguments: Any) -> Any:
        return self.order or super()._get_train_sampler(*arguments)

    def _get_eval_sampler(self, dataset: Any) -> None:
        """In order: Trainer would shuffle predictions too when it groups by length."""


class _Epochs(TrainerCallback):
    def __init__(self, judge: EpochJudge, recipe: Recipe, steps_before: int) -> None:
        self._judge, self._context, self._recipe = judge, judge.context, recipe
        self._steps_before = steps_before

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        torch.manual_seed(self._recipe.dropout_seed(len(self._context.epochs)))
        self._context.clock.start("train")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._context.on_step(self._steps_before + state.global_step)

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        self._context.clock.stop()

    def on_log(self, args: Any, state: Any, control: Any, logs: dict, **_: Any) -> None:
        """Trainer logs the mean loss right after each epoch."""
        if "loss" in logs:
            control.should_training_stop |= self._judge.should_stop(float(logs["loss"]))
