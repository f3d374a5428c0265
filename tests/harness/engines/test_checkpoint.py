import pytest
from torch.testing import assert_close

from tests.harness.engines.resuming import Interrupted, fit


@pytest.mark.parametrize(
    "settings",
    [
        {"engine": "packed", "method": "full"},
        {"engine": "packed", "method": "lora"},
        {"engine": "packed", "method": "head_only"},
        {"engine": "stock", "method": "lora"},
        {"engine": "stock", "method": "full", "batch_size": 8, "accumulation": 2},
        {"engine": "stock", "method": "full", "padding": "grouped"},
    ],
)
def test_a_resumed_trial_ends_exactly_as_an_unbroken_one(rig, settings):
    unbroken = fit(rig(dropout=True, **settings))
    with pytest.raises(Interrupted):
        fit(rig(dropout=True, **settings), checkpoint_after_s=0, die_at_step=13)
    resumed = fit(rig(dropout=True, **settings))

    assert resumed.context.resumed_after_epoch == 2
    assert [e.loss for e in resumed.context.epochs] == [e.loss for e in unbroken.context.epochs]
    assert resumed.context.best_epoch == unbroken.context.best_epoch
    assert_close(resumed.weights(), unbroken.weights(), atol=0, rtol=0)
    times = resumed.context.clock.times()
    assert times.train_s == pytest.approx(sum(epoch.train_s for epoch in resumed.context.epochs))


def test_what_disturbed_the_earlier_epochs_is_carried_with_their_times(rig):
    for reasons, step in ((["busy", "hot"], 7), (["hot", "paused"], 13)):
        attempt = rig()
        attempt.context.watch = reasons.copy
        with pytest.raises(Interrupted):
            fit(attempt, checkpoint_after_s=0, die_at_step=step)
    assert fit(rig()).context.disturbances() == ["busy", "hot", "paused"]


def test_no_checkpoint_while_little_work_is_at_risk(rig):
    assert fit(rig(), checkpoint_after_s=120).context.clock.times().checkpoint_s is None


def test_checkpoints_are_no_part_of_the_fit_time(rig):
    times = fit(rig(), checkpoint_after_s=0).context.clock.times()
    assert times.checkpoint_s > 0
    assert times.fit_s == pytest.approx(times.train_s + times.validation_s)


@pytest.mark.parametrize("engine", ["packed", "stock"])
def test_patience_stops_training_and_the_best_epoch_is_restored(rig, monkeypatch, engine):
    trial = rig(engine, epochs=9, patience=2)
    scores, weights = iter([0.3, 0.5, 0.5, 0.4, 0.9]), []

    def scripted(truth, prediction):
        weights.append(trial.weights())
        return {"macro_f1": next(scores)}

    monkeypatch.setattr(trial.context, "scores", scripted)
    fit(trial)
    assert (len(trial.context.epochs), trial.context.best_epoch) == (4, 2)
    assert_close(trial.weights(), weights[1], atol=0, rtol=0)
