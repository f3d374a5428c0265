"""Where each supported architecture keeps the parts that the packed engine uses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

# Named here so that the fork server imports them once, for every trial.
from transformers import (
    BertModel,
    CamembertModel,
    DistilBertModel,
    ElectraModel,
    RobertaModel,
    XLMRobertaModel,
)

from harness.engines.heads import DenseClassifier

Head = Callable[[Tensor], Tensor]


class NotCovered(Exception):
    """The packed engine cannot vouch for this model. The message completes "because ..."."""


@dataclass(frozen=True)
class Layer:
    """One post-norm encoder layer. A rate is a dropout probability."""

    query: Any
    key: Any
    value: Any
    attention_rate: float
    projection: Any
    projection_rate: float
    attention_norm: Any
    up: Any
    activation: Callable[[Tensor], Tensor]
    down: Any
    down_rate: float
    output_norm: Any


@dataclass(frozen=True)
class Anatomy:
    embed: Callable[[Tensor, Tensor, Tensor], Tensor]
    """From ids, positions and types, each of shape (1, tokens)."""
    layers: list[Layer]
    head: Head
    """From first tokens, of shape (rows, 1, width), to logits."""
    heads: int
    pad_id: int | None = None
    """Set where positions count on from the padding token's id, as in RoBERTa."""


def anatomy(model: Any) -> Anatomy:
    if type(model.base_model) not in FAMILIES:
        raise NotCovered(f"packed does not cover the {model.config.model_type} architecture")
    if getattr(model.config, "is_decoder", False):
        raise NotCovered("packed does not cover causal attention")
    describe, own_head = FAMILIES[type(model.base_model)]
    head = _dense_head if isinstance(model, DenseClassifier) else own_head
    return describe(model.base_model, partial(head, model))


def _bert_like(body: Any, head: Head) -> Anatomy:
    project = getattr(body, "embeddings_project", torch.nn.Identity())  # ELECTRA's
    parts = attrgetter(
        *("attention.self.query", "attention.self.key", "attention.self.value"),
        "attention.self.dropout.p",
        *("attention.output.dense", "attention.output.dropout.p", "attention.output.LayerNorm"),
        *("intermediate.dense", "intermediate.intermediate_act_fn"),
        *("output.dense", "output.dropout.p", "output.LayerNorm"),
    )
    return Anatomy(
        embed=lambda ids, positions, types: project(
            body.embeddings(input_ids=ids, position_ids=positions, token_type_ids=types)
        ),
        layers=[Layer(*parts(layer)) for layer in body.encoder.layer],
        head=head,
        heads=body.config.num_attention_heads,
        pad_id=getattr(body.embeddings, "padding_idx", None),
    )


def _distilbert(body: Any, head: Head) -> Anatomy:
    return Anatomy(
        embed=lambda ids, positions, _: body.embeddings(input_ids=ids, position_ids=positions),
        layers=[
            Layer(
                query=layer.attention.q_lin,
                key=layer.attention.k_lin,
                value=layer.attention.v_lin,
                attention_rate=layer.attention.dropout.p,
                projection=layer.attention.out_lin,
                projection_rate=0.0,
                attention_norm=layer.sa_layer_norm,
                up=layer.ffn.lin1,
                activation=layer.ffn.activation,
                down=layer.ffn.lin2,
                down_rate=layer.ffn.dropout.p,
                output_norm=layer.output_layer_norm,
            )
            for layer in body.transformer.layer
        ],
        head=head,
        heads=body.config.n_heads,
    )


def _bert_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.bert.pooler(x)))


def _roberta_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(x)


def _distilbert_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.pre_classifier(x[:, 0]).relu()))


def _dense_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(x[:, 0])


# By the type of the body: how to describe it, and the head that transformers puts on it.
FAMILIES: dict[type, tuple[Callable[[Any, Head], Anatomy], Callable[[Any, Tensor], Tensor]]] = {
    BertModel: (_bert_like, _bert_head),
    CamembertModel: (_bert_like, _roberta_head),
    DistilBertModel: (_distilbert, _distilbert_head),
    ElectraModel: (_bert_like, _roberta_head),
    RobertaModel: (_bert_like, _roberta_head),
    XLMRobertaModel: (_bert_like, _roberta_head),
}
