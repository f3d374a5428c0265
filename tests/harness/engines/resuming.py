import math

from harness.engines.checkpoint import Checkpoints
from harness.engines.epochs import EpochJudge
from harness.methods.base import Prediction


class Interrupted(Exception):
    pass


def fit(trial, checkpoint_after_s=math.inf, die_at_step=None):
    """Train a rig with validation and checkpoints."""
    engine, context = trial.engine, trial.context

    def on_step(done):
        if done == die_at_step:
            raise Interrupted

    context.on_step, context.checkpoint_after_s = on_step, checkpoint_after_s
    engine.warm_up()
    judge = EpochJudge(
        trial.recipe,
        context,
        Checkpoints(engine.optimizer, engine.scaler, context),
        trial.rows.labels,
        lambda: Prediction.of(engine.logits(trial.tokens)),
    )
    with judge.training():
        engine.train(judge)
    return trial
