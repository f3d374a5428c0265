"""What shaped a trial, in a form that is the same on every machine."""

from harness.store.records import Trial

_OF_THE_STUDY = ("data", "metric")


def settings_of(trial: Trial) -> dict[str, str]:
    """A file or a model counts by its content, and `auto` by what it came to."""
    values = {"method": trial.method, **trial.settings, **trial.inputs}
    if trial.details.engine:
        values["engine"] = trial.details.engine
    return {
        key: str(value)
        for key, value in values.items()
        if value is not None and key not in _OF_THE_STUDY
    }


def facts_of(trial: Trial) -> dict[str, str]:
    return settings_of(trial) | trial.versions
