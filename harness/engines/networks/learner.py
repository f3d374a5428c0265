"""Train a small network in the one loop."""

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import PartialState

from harness.engines.checkpoint import Checkpoints
from harness.engines.epochs import EpochJudge
from harness.engines.loop import run_epochs
from harness.engines.networks.network import Inputs, Network
from harness.engines.networks.settings import NetworkTraining
from harness.engines.recipe import Recipe
from harness.methods.context import Context
from harness.store.records import Parameters

# Between two flushes a moment of 1e-30 decays to 1e-36, which is still a normal number.
FLUSH_STEPS, FLUSH_BELOW = 128, 1e-30


def device_of(context: Context) -> torch.device:
    return PartialState(cpu=context.task.hardware.device == "cpu").device


def train_network(
    network: Network, settings: NetworkTraining, train: Inputs, validation: Inputs, context: Context
) -> None:
    """Leave the network as its best epoch did."""
    classes = len(context.task.labels)
    recipe = Recipe(settings.sized(len(train.labels)), train.labels, classes, context.seed)
    with context.clock.phase("load"):
        learner = NetworkLearner(network, recipe, train, settings.optimizer)
    judge = EpochJudge(
        recipe,
        context,
        Checkpoints(learner.optimizer, None, context, list(network.buffers())),
        validation.labels,
        lambda: network.predict(validation),
        settings.min_delta,
    )
    if network.device.type == "cuda":
        with context.clock.phase("warmup"):
            learner.warm_up()
    with judge.training():
        run_epochs(learner, judge)
        network.zero_grad()
    context.details.parameters = Parameters(
        trainable=sum(
            p.numel() for group in learner.optimizer.param_groups for p in group["params"]
        ),
        head=sum(tensor.numel() for tensor in network.output.parameters()),
        total=sum(tensor.numel() for tensor in network.parameters()),
    )


class NetworkLearner:
    def __init__(self, network: Network, recipe: Recipe, inputs: Inputs, optimizer: str) -> None:
        self._network, self._recipe, self._inputs = network, recipe, inputs
        self.optimizer = recipe.optimizer(network)
        for group in self.optimizer.param_groups:
            group["decoupled_weight_decay"] = optimizer == "adamw"
        self._loss = recipe.loss(network.device)
        self._loss_sum = torch.zeros((), device=network.device)
        self._steps = 0
        # On a CPU, a batch's rows are added to a lasting gradient, which spares allocating a table.
        self._gradients = {}
        for table in network.modules():
            if isinstance(table, torch.nn.Embedding) and table.weight.requires_grad:
                table.sparse = network.device.type == "cpu"
                self._gradients[table.weight] = torch.zeros_like(table.weight)

    def warm_up(self) -> None:
        """Load a GPU's kernels, and leave no trace."""
        buffers = [(buffer, buffer.clone()) for buffer in self._network.buffers()]
        self._network.train()
        self._backward(self._recipe.batches(0)[0])
        for buffer, before in buffers:
            buffer.copy_(before)

    def begin_epoch(self, dropout_seed: int) -> None:
        self._network.train().dropout.seed(dropout_seed)
        self._steps = 0

    def learn(self, rows: np.ndarray, lr: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = lr
        self._loss_sum += self._backward(rows)
        self.optimizer.step()
        if self._steps % FLUSH_STEPS == 0:
            self._flush_moments()
        self._steps += 1

    def take_loss_sum(self) -> float:
        total, self._loss_sum = self._loss_sum.item(), torch.zeros_like(self._loss_sum)
        return total

    def _backward(self, rows: np.ndarray) -> torch.Tensor:
        self.optimizer.zero_grad()
        for weight, gradient in self._gradients.items():
            weight.grad = gradient.zero_()
        labels = torch.from_numpy(self._recipe.labels[rows])
        logits = self._network(self._inputs.batch(rows))
        loss = self._loss(logits, labels.to(logits.device, non_blocking=True))
        loss.backward()
        return loss.detach()

    def _flush_moments(self) -> None:
        """A rare word's moments decay to denormal numbers, on which a CPU is much slower."""
        for state in self.optimizer.state.values():
            state["exp_avg"].copy_(F.hardshrink(state["exp_avg"], FLUSH_BELOW))
