"""An engine on a tiny model, without a run around it."""

from types import SimpleNamespace

import numpy as np
import torch
from accelerate.state import AcceleratorState

from harness.data.examples import Examples
from harness.engines.fit import engine_class
from harness.engines.model import build_model, load_config, load_tokenizer
from harness.engines.recipe import Recipe
from harness.engines.staging import tokens_file
from harness.engines.tokens import tokenize
from harness.measure.clock import Clock
from harness.methods import METHODS
from harness.methods.base import Inspection, Task
from harness.methods.context import Context
from harness.store.records import Hardware
from harness.suite.schema import Study
from tests.sample import POSTS

FAMILIES = ["bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert", "modernbert"]
MEAN = {"classifier_pooling": "mean"}
LABELS = ["negative", "neutral", "positive"]
# One token, none, a padding token spelt out, and one that max_length cuts.
ODD_TEXTS = ["the", "", "so <pad> good", " ".join(POSTS["text"][:30])]


def examples(pairs=False, rows=65, skewed=False):
    """65 rows: in batches of 16, the last has one."""
    texts = ODD_TEXTS + POSTS["text"][: rows - len(ODD_TEXTS)].tolist()
    numbers = np.arange(rows)
    labels = np.array([0, 0, 0, 0, 1, 1, 2])[numbers % 7] if skewed else numbers % 3
    return Examples(texts, texts[::-1] if pairs else None, labels, numbers, numbers)


class Rig:
    def __init__(
        self,
        tiny_model,
        scratch,
        engine="packed",
        family="bert",
        method="full",
        *,
        pairs=False,
        dropout=False,
        device="cpu",
        precision="fp32",
        shape=None,
        config=None,
        folder=None,
        rows=None,
        **settings,
    ):
        AcceleratorState._reset_state(reset_partial_state=True)
        # Weights large enough for attention to be far from uniform, so that its faults show.
        tiny = {"initializer_range": 0.2}
        if family == "modernbert":  # a window far shorter than the texts, in two layers of three
            tiny |= {"local_attention": 8, "num_hidden_layers": 3, "attention_dropout": dropout / 5}
        self.folder = folder or tiny_model(family, **shape or tiny | (config or {}))
        settings = {"lr": 1e-3, "epochs": 4, "max_length": 100, "engine": engine} | settings
        self.settings = METHODS[method](model=str(self.folder), precision=precision, **settings)
        self.rows = rows or examples(pairs)
        self.tokenizer = load_tokenizer(self.folder)
        self.tokens = tokenize(self.tokenizer, self.rows, self.settings)
        self.recipe = Recipe(self.settings, self.rows.labels, len(LABELS), seed=7)
        hardware = Hardware(device=device, name=device, threads=1)
        task = Task(
            rows_file=scratch,
            labels=LABELS,
            rows={},
            source_rows={},
            hardware=hardware,
            cache=scratch,
        )
        self.context = Context(
            7,
            Study(name="rig", data={"source": "none"}),
            task,
            Inspection(
                inputs={"precision": precision, "model": ""}, locations={"model": self.folder}
            ),
            scratch,
            Clock(),
            lambda done: None,
        )
        self.model = self._model(dropout)
        self.engine = engine_class(engine, self.settings)(
            self.model, self.tokenizer, self.tokens, self.recipe, self.context
        )

    def _model(self, dropout):
        torch.manual_seed(0)
        config = load_config(self.folder, self.settings, LABELS, self.tokenizer)
        model = build_model(self.folder, self.settings, config)
        for name, parameter in model.named_parameters():
            # They start at zero, where a fault in their use would not show.
            if "lora_B" in name or name.endswith("bias"):
                torch.nn.init.normal_(parameter, std=0.05)
        sites = [module for module in model.modules() if isinstance(module, torch.nn.Dropout)]
        for number, site in enumerate(sites):
            site.p = 0.1 + number / 100 if dropout else 0.0
        return model

    def logits(self, rows):
        """In training mode, by the engine's own forward pass."""
        self.model.train()
        if self.settings.engine == "packed":
            self.engine.set_training(True)
            return self.engine.encoder(self.engine.on_device(*self.engine.packer.pack(rows)))
        padded = self.tokenizer.pad([self.tokens[row] for row in rows], return_tensors="pt")
        return self.model(**padded.to(self.model.device)).logits

    def gradients(self, rows):
        logits = self.logits(rows)
        labels = torch.from_numpy(self.rows.labels[rows]).to(logits.device)
        self.model.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels).backward()
        return {name: p.grad.to_dense().cpu() for name, p in self._trained()}

    def weights(self):
        return {name: p.detach().cpu().clone() for name, p in self._trained()}

    def _trained(self):
        return ((name, p) for name, p in self.model.named_parameters() if p.requires_grad)

    def train(self):
        """Every epoch's loss. The weights stay as the last step left them."""
        losses = []

        def should_stop(loss):
            losses.append(loss)
            self.engine.logits(self.tokens)  # as validation does, which must not disturb training
            return False

        self.engine.warm_up()
        self.engine.train(self.judge(should_stop))
        return losses

    def fit(self, train=None, validation=None):
        """From the start, as a trial does."""
        splits = {"train": train or self.rows, "validation": validation or self.rows}
        for split, rows in splits.items():
            tokens = tokenize(self.tokenizer, rows, self.settings)
            tokens.save(tokens_file(self.settings, self.context.task, split))
        return self.settings.fit(*splits.values(), self.context)

    def logits_of(self, texts):
        tokens = tokenize(self.tokenizer, Examples.unlabelled(texts), self.settings)
        return self.engine.logits(tokens)

    def judge(self, should_stop):
        return SimpleNamespace(recipe=self.recipe, context=self.context, should_stop=should_stop)


def updates(trained):
    start = trained.weights()
    losses = trained.train()
    return losses, {name: end - start[name] for name, end in trained.weights().items()}


def relative_error(found, expected):
    """Over all tensors of two dicts at once."""
    assert found.keys() == expected.keys()
    found, expected = (torch.cat([t.flatten() for t in d.values()]) for d in (found, expected))
    return float((found - expected).norm() / expected.norm())


def assert_same_weights(found, expected):
    assert found.keys() == expected.keys()
    for name, weights in expected.items():
        # Softmax ignores a key's bias, so its gradient is pure rounding, which Adam magnifies.
        # The tests compare the trained models' logits too, which covers it.
        if not name.endswith(("key.bias", "k_lin.bias")):
            assert (found[name] - weights).abs().max() <= 5e-5, name
