"""The settings of zero-shot prompting. The work is done in `harness.engines.prompting`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt, field_validator

from harness.data.names import fold
from harness.errors import InputError, suggest
from harness.methods.base import Classifier, Cleaned, Inspection, Predictor, Task

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PLACEHOLDERS = ("text", "pair", "labels")
_FOR_A_TEXT = "Which label fits the text: {labels}?\n\nText: {text}\n\nLabel:"
_FOR_A_PAIR = "Which label fits the texts: {labels}?\n\nFirst: {text}\nSecond: {pair}\n\nLabel:"


class ZeroShot(Cleaned):
    model: Annotated[str, Field(min_length=1)]
    prompt: str | None = None
    label_words: dict[str, str] = Field(default={})
    """By label: what the prompt calls it and the model answers. By default, its name."""
    calibrate: bool = False
    """Divide each label's probability by its mean over the validation texts."""
    max_length: PositiveInt = 128
    """In tokens, for the row's text alone."""
    batch_size: PositiveInt = 16
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"

    own_libraries = ("torch", "transformers", "tokenizers")
    preload = ("harness.engines.prompting.classifier",)
    paths = ("model",)
    uses_gpu = True
    deterministic = True

    @field_validator("prompt")
    @classmethod
    def _check_placeholders(cls, prompt: str | None) -> str | None:
        if prompt is None:
            return None
        names = PLACEHOLDER.findall(prompt)
        for name in names:
            if name not in _PLACEHOLDERS:
                raise ValueError(f"{{{name}}} is no placeholder. {suggest(name, _PLACEHOLDERS)}")
        if names.count("text") != 1 or names.count("pair") > 1:
            raise ValueError("write {text} once where the text goes, and {pair} at most once")
        if not PLACEHOLDER.sub("", prompt).strip():
            raise ValueError("add an instruction, which tells the model what to answer")
        return prompt

    def template(self, pairs: bool) -> str:
        if self.prompt is None:
            return _FOR_A_PAIR if pairs else _FOR_A_TEXT
        if pairs != ("{pair}" in self.prompt):
            raise InputError(
                "The data has two texts a row. Write {pair} in the prompt where the second goes."
                if pairs
                else "The data has one text a row. Remove {pair} from the prompt."
            )
        return self.prompt

    def words(self, labels: list[str]) -> list[str]:
        """What each label is called, in order."""
        words = {fold(label): label for label in labels}
        for label, word in self.label_words.items():
            if fold(label) not in words:
                raise InputError(f"'{label}' in label_words is no label. {suggest(label, labels)}")
            words[fold(label)] = word.strip()
        if self.prompt is None and not any(map(str.isalpha, "".join(words.values()))):
            raise InputError(
                "The labels are numbers, and nothing tells the model what they mean. Name them, "
                f'as in label_words = {{ "{labels[0]}" = "negative" }}, or say so in a prompt.'
            )
        return list(words.values())

    def inspect(self, task: Task) -> Inspection:
        from harness.engines.prompting.classifier import inspect

        return inspect(self, task)

    def stage(self, task: Task, inspection: Inspection) -> None:
        from harness.engines.prompting.classifier import stage

        stage(self, inspection)

    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        from harness.engines.prompting.classifier import fit

        return fit(self, validation, context)

    def load(self, folder: Path, labels: list[str], device: str) -> Predictor:
        from harness.engines.prompting.classifier import load

        return load(self, folder, labels, device)


METHODS = {"zero_shot": ZeroShot}
