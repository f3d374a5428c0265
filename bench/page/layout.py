"""The demo's controls. All that it shows goes through a template that escapes it."""

from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.page.showing import Answer, Showing
from harness.errors import InputError
from reports import words

_MOST_LABELS = 8


def build_page(showing: Showing) -> gr.Blocks:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    values = {"showing": showing, "suite": showing.run.suite, "words": words, "bars": _bars}
    parts: Any = environment.get_template("parts.html", globals=values).module

    def classify(*texts: str | None) -> str:
        if not any(text and text.strip() for text in texts):
            return str(parts.hint())
        try:
            return str(parts.cards(showing.answers([text or "" for text in texts]), None))
        except InputError as error:
            return str(parts.notes([error]))

    def draw() -> list[str]:
        row = showing.shared_errors.sample().iloc[0].to_dict()
        texts = [row[role] for role in ("text", "pair") if role in row]
        return [*texts, str(parts.cards(showing.answers(texts), row))]

    with gr.Blocks(title=f"{showing.run.suite.name} · bench demo", analytics_enabled=False) as page:
        gr.HTML(str(parts.heading()), padding=False)
        with gr.Row():
            names = ["Text"] if len(showing.columns) == 1 else ["First text", "Second text"]
            boxes = [
                gr.Textbox(label=name, max_lines=8, autofocus=name == names[0]) for name in names
            ]
        with gr.Row(elem_id="actions"):
            submit = gr.Button("Classify", variant="primary", scale=0)
            shared = gr.Button(
                "Draw a shared error", interactive=not showing.shared_errors.empty, scale=0
            )
        result = gr.HTML(str(parts.hint()), elem_id="result", padding=False)
        gr.HTML(str(parts.notes(showing.notes)), elem_id="notes", padding=False)
        # One request at a time, so that a latency is the model's own.
        alone: dict[str, Any] = {"concurrency_id": "models", "show_progress": "minimal"}
        gr.on([submit.click, *(box.submit for box in boxes)], classify, boxes, result, **alone)
        shared.click(draw, None, [*boxes, result], **alone)
    return page


def _bars(answer: Answer) -> list[tuple[str, str, float]]:
    """Label, figure and the bar's length from 0 to 1. With many labels, the likeliest."""
    scores = answer.scores
    labels = list(scores)
    if len(labels) > _MOST_LABELS:
        labels = sorted(labels, key=lambda label: -scores[label])[:_MOST_LABELS]
    if answer.model.method.gives_probabilities:
        return [(label, words.share(scores[label]), scores[label]) for label in labels]
    # A decision value of -1 or less gets no bar, and one of 1 or more a full one.
    return [
        (label, f"{scores[label]:+z.3g}", min(max((scores[label] + 1) / 2, 0), 1))
        for label in labels
    ]
