"""Where each supported architecture keeps the parts that the packed engine uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
    ModernBertModel,
    RobertaModel,
    XLMRobertaModel,
)

from harness.engines.heads import DenseClassifier

Head = Callable[[Tensor], Tensor]


class NotCovered(Exception):
    """The packed engine cannot vouch for this model. The message completes "because ..."."""


@dataclass(frozen=True)
class Layer:
    """One encoder layer. A rate is a dropout probability."""

    qkv: list[Any]
    """Query, key and value: three layers, or one that gives all three."""
    attention_rate: float
    projection: Any
    projection_rate: float
    attention_norm: Any
    up: Any
    activation: Callable[[Tensor], Tensor]
    down: Any
    down_rate: float
    output_norm: Any
    norm_first: bool = False
    """Whether each norm comes before its half of the layer, and not after the sum."""
    window: int | None = None
    rotary: Callable[[Tensor], tuple[Tensor, Tensor]] | None = None
    """From positions to cosines and sines."""


@dataclass(frozen=True)
class Anatomy:
    embed: Callable[[Tensor, Tensor, Tensor], Tensor]
    """From ids, positions and types, each of shape (1, tokens)."""
    layers: list[Layer]
    head: Head
    """From pooled vectors, of shape (rows, 1, width), to logits."""
    heads: int
    pad_id: int | None = None
    """Set where positions count on from the padding token's id, as in RoBERTa."""
    final_norm: Callable[[Tensor], Tensor] = lambda x: x
    mean_pooling: bool = False
    """Whether the head reads the mean of a row's tokens, and not its first."""

    @property
    def windows(self) -> set[int]:
        return {layer.window for layer in self.layers if layer.window is not None}


def anatomy(model: Any) -> Anatomy:
    if type(model.base_model) not in FAMILIES:
        raise NotCovered(f"packed does not cover the {model.config.model_type} architecture")
    if getattr(model.config, "is_decoder", False):
        raise NotCovered("packed does not cover causal attention")
    describe, own_head = FAMILIES[type(model.base_model)]
    if isinstance(model, DenseClassifier):
        return replace(describe(model.base_model, partial(_dense_head, model)), mean_pooling=False)
    return describe(model.base_model, partial(own_head, model))


def _bert_like(body: Any, head: Head) -> Anatomy:
    project = getattr(body, "embeddings_project", torch.nn.Identity())  # ELECTRA's
    qkv = attrgetter("attention.self.query", "attention.self.key", "attention.self.value")
    parts = attrgetter(
        "attention.self.dropout.p",
        *("attention.output.dense", "attention.output.dropout.p", "attention.output.LayerNorm"),
        *("intermediate.dense", "intermediate.intermediate_act_fn"),
        *("output.dense", "output.dropout.p", "output.LayerNorm"),
    )
    return Anatomy(
        embed=lambda ids, positions, types: project(
            body.embeddings(input_ids=ids, position_ids=positions, token_type_ids=types)
        ),
        layers=[Layer([*qkv(layer)], *parts(layer)) for layer in body.encoder.layer],
        head=head,
        heads=body.config.num_attention_heads,
        pad_id=getattr(body.embeddings, "padding_idx", None),
    )


def _distilbert(body: Any, head: Head) -> Anatomy:
    return Anatomy(
        embed=lambda ids, positions, _: body.embeddings(input_ids=ids, position_ids=positions),
        layers=[
            Layer(
                qkv=[layer.attention.q_lin, layer.attention.k_lin, layer.attention.v_lin],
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


def _modernbert(body: Any, head: Head) -> Anatomy:
    config = body.config
    if set(body.rotary_emb.rope_type.values()) != {"default"}:
        raise NotCovered("packed does not cover scaled rotary positions")

    def rotation(kind: str, positions: Tensor) -> tuple[Tensor, Tensor]:
        # Its first argument gives only the device and the dtype.
        cos, sin = body.rotary_emb(positions.float(), positions[None], kind)
        return cos[0], sin[0]

    def gated(mlp: Any, wide: Tensor) -> Tensor:
        signal, gate = wide.chunk(2, -1)
        return mlp.drop(mlp.act(signal) * gate)

    rotaries = {kind: partial(rotation, kind) for kind in config.layer_types}
    return Anatomy(
        embed=lambda ids, *_: body.embeddings(input_ids=ids),
        layers=[
            Layer(
                qkv=[layer.attn.Wqkv],
                attention_rate=layer.attn.attention_dropout,
                projection=layer.attn.Wo,
                projection_rate=getattr(layer.attn.out_drop, "p", 0.0),
                attention_norm=layer.attn_norm,
                up=layer.mlp.Wi,
                activation=partial(gated, layer.mlp),
                down=layer.mlp.Wo,
                down_rate=0.0,
                output_norm=layer.mlp_norm,
                norm_first=True,
                window=config.sliding_window if kind == "sliding_attention" else None,
                rotary=rotaries[kind],
            )
            for layer, kind in zip(body.layers, config.layer_types, strict=True)
        ],
        head=head,
        heads=config.num_attention_heads,
        final_norm=body.final_norm,
        mean_pooling=config.classifier_pooling == "mean",
    )


def _bert_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.bert.pooler(x)))


def _roberta_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(x)


def _distilbert_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.pre_classifier(x[:, 0]).relu()))


def _modernbert_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(model.drop(model.head(x[:, 0])))


def _dense_head(model: Any, x: Tensor) -> Tensor:
    return model.classifier(x[:, 0])


# By the type of the body: how to describe it, and the head that transformers puts on it.
FAMILIES: dict[type, tuple[Callable[[Any, Head], Anatomy], Callable[[Any, Tensor], Tensor]]] = {
    BertModel: (_bert_like, _bert_head),
    CamembertModel: (_bert_like, _roberta_head),
    DistilBertModel: (_distilbert, _distilbert_head),
    ElectraModel: (_bert_like, _roberta_head),
    ModernBertModel: (_modernbert, _modernbert_head),
    RobertaModel: (_bert_like, _roberta_head),
    XLMRobertaModel: (_bert_like, _roberta_head),
}
