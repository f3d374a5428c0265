import numpy as np
import pytest
import torch
from transformers import get_linear_schedule_with_warmup

from harness.engines.recipe import Recipe
from harness.methods.transformer import Full


def recipe(rows=100, seed=42, **settings):
    return Recipe(Full(model="any", **settings), np.arange(rows) % 2, 2, seed)


def test_the_schedule_is_that_of_transformers():
    optimizer = torch.optim.SGD([torch.zeros(1)])
    [theirs] = get_linear_schedule_with_warmup(optimizer, 3, 21).lr_lambdas
    assert [recipe().lr_factor(step) for step in range(22)] == pytest.approx(
        [theirs(step) for step in range(22)]
    )


@pytest.mark.parametrize("schedule", ["linear", "one_cycle"])
def test_a_trial_of_one_step_still_learns(schedule):
    assert recipe(rows=4, epochs=1, schedule=schedule).lr_factor(0) == 1


def test_no_two_seeds_or_epochs_share_an_order():
    orders = {tuple(recipe(seed=seed).order(epoch)) for seed in (42, 43) for epoch in (0, 1)}
    assert len(orders) == 4
    assert all(sorted(order) == list(range(100)) for order in orders)


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_weight_decay_reaches_what_trainer_decays(rig, family):
    stock = rig("stock", family)
    decayed = {id(tensor) for tensor in stock.engine.optimizer.param_groups[0]["params"]}
    names = {name for name, tensor in stock.model.named_parameters() if id(tensor) in decayed}
    assert names == set(stock.engine._trainer.get_decay_parameter_names(stock.model))


def test_weighted_loss_gives_each_class_the_same_say():
    skewed = Recipe(Full(model="any", loss="weighted"), np.array([0, 0, 0, 1]), 2, 0)
    assert skewed.loss(torch.device("cpu")).class_weights.tolist() == pytest.approx([2 / 3, 2])


@pytest.mark.parametrize(("rows", "rising"), [(100, 0.2), (100, 0.99), (1600, 0.2), (33, 0.3)])
def test_one_cycle_has_the_rates_of_torch(rows, rising):
    ours = recipe(rows, schedule="one_cycle", warmup=rising)
    total, optimizer = 3 * ours.steps_per_epoch, torch.optim.SGD([torch.zeros(1)])
    theirs = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.0, total, pct_start=rising)
    for step in range(total):
        assert ours.lr_factor(step) == pytest.approx(theirs.get_last_lr()[0], rel=1e-9)
        optimizer.step()
        theirs.step()
