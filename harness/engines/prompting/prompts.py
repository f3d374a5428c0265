"""From rows to the tokens that a language model reads."""

import re
from typing import Any

from harness.data.clean import clean
from harness.data.examples import Examples
from harness.methods.zero_shot import PLACEHOLDER, ZeroShot

# Some chat templates write today's date into the prompt, which would change a stored result.
_FIXED_DATE = "{% macro strftime_now(format) %}01 Jan 2025{% endmacro %}"


class Prompts:
    def __init__(self, settings: ZeroShot, tokenizer: Any, labels: list[str], pairs: bool) -> None:
        self.template = settings.template(pairs)
        self.words = settings.words(labels)
        self._settings, self._tokenizer = settings, tokenizer
        special = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def of(self, examples: Examples) -> tuple[list[list[int]], list[bool]]:
        """Each row's tokens, and whether its text was cut."""
        columns = [examples.texts] if examples.pairs is None else [examples.texts, examples.pairs]
        columns = [list(map(self._as_text, clean(c, self._settings.clean))) for c in columns]
        rows = list(zip(*columns, strict=True))
        starts = zip(*map(self._token_starts, columns), strict=True)
        fitted = list(map(self._cut, rows, starts))
        tokens = self.encode([self.written(*row) for row in fitted])
        return tokens, [before != after for before, after in zip(rows, fitted, strict=True)]

    def written(self, text: str, pair: str = "") -> str:
        """All that the model reads before its answer."""
        labels = f"{', '.join(self.words[:-1])} or {self.words[-1]}"
        values = {"text": text, "pair": pair, "labels": labels}
        # One pass over the template alone, so that braces in a text are never filled in.
        message = PLACEHOLDER.sub(lambda found: values[found[1]], self.template)
        if not self._tokenizer.chat_template:
            return message.rstrip(" ")
        return self._tokenizer.apply_chat_template(
            [{"role": "user", "content": message}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            chat_template=_FIXED_DATE + self._tokenizer.get_chat_template(),
        )

    def encode(self, written: list[str]) -> list[list[int]]:
        # A chat template writes the special tokens itself.
        bare = not self._tokenizer.chat_template
        return self._tokenizer(written, add_special_tokens=bare)["input_ids"]

    def continuation(self, word: str) -> list[int]:
        """A word's tokens as they follow the prompt, where it may need a space or lose one."""
        prompt = self.written("text", "text")
        gap = "" if self._tokenizer.chat_template or prompt[-1].isspace() else " "
        before, after = self.encode([prompt, prompt + gap + word])
        return after[len(before) :] if after[: len(before)] == before else self.alone(gap + word)

    def alone(self, word: str) -> list[int]:
        return self._tokenizer(word, add_special_tokens=False)["input_ids"]

    def _as_text(self, text: str) -> str:
        """A space breaks up what would be read as a control token, such as the end of a turn."""
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

    def _token_starts(self, texts: list[str]) -> list[list[int]]:
        found = self._tokenizer(
            texts,
            add_special_tokens=False,
            return_offsets_mapping=True,
            truncation=True,
            max_length=self._settings.max_length + 1,
        )
        return [[start for start, _ in spans] for spans in found["offset_mapping"]]

    def _cut(self, texts: tuple[str, ...], starts: tuple[list[int], ...]) -> tuple[str, ...]:
        """To max_length tokens in all. Of a pair, the longer text loses first."""
        most = self._settings.max_length
        second = min(len(starts[1]), max(most // 2, most - len(starts[0]))) if starts[1:] else 0
        return tuple(
            text[: places[room]].rstrip() if len(places) > room else text
            for text, places, room in zip(texts, starts, (most - second, second), strict=False)
        )
