"""The dense head, in place of a model's own."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

WIDTHS = (768, 512)
DEFAULT_DROPOUT = 0.3


def is_decoder(config: Any) -> bool:
    kind = config.model_type
    return kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and (
        kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    )


class DenseClassifier(PreTrainedModel):
    """The same layers on any body. They read the first token, or a decoder's last."""

    _supports_sdpa = True
    supports_gradient_checkpointing = True

    def __init__(self, body: Any, dropout: float | None) -> None:
        super().__init__(body.config)
        if getattr(body, "pooler", None) is not None:
            body.pooler = None
        # Under its usual name, so that AutoModel finds the body in the saved file.
        self.base_model_prefix = body.base_model_prefix
        self.add_module(self.base_model_prefix, body)
        rate = DEFAULT_DROPOUT if dropout is None else dropout
        widths, layers = (body.config.hidden_size, *WIDTHS), list[nn.Module]()
        for inputs, outputs in zip(widths, WIDTHS, strict=False):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(rate)]
        self.classifier = nn.Sequential(*layers, nn.Linear(WIDTHS[-1], body.config.num_labels))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **_: Any,
    ) -> SequenceClassifierOutput:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        output = self.base_model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            output_hidden_states=output_hidden_states,
            **types,
        )
        states = output.last_hidden_state
        if is_decoder(self.config):
            read = states[
                torch.arange(len(states), device=states.device), attention_mask.sum(1) - 1
            ]
        else:
            read = states[:, 0]
        return SequenceClassifierOutput(
            logits=self.classifier(read), hidden_states=output.hidden_states
        )
