"""`full`, `lora` and `head_only` beside transformers.Trainer. Both fits load and tokenise too."""

from dataclasses import replace

import numpy as np
import pytest
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

from harness.measure.clock import Clock
from harness.measure.device import resolve_precision
from tests.benchmarks.encoder import downloaded
from tests.harness.engines.networks.trials import tweets

VALIDATION_ROWS = 500
PRECISION = resolve_precision("auto", "cpu")
LEARNING_RATES = {"head_only": 1e-3, "lora": 1e-3, "full": 1e-4}
each_method = pytest.mark.parametrize("method", LEARNING_RATES)
both = pytest.mark.parametrize("fitter", ["ours", "trainer"], indirect=True)


def without_dropout(body, _):
    body.eval()


@pytest.fixture
def fitter(request, method, rig, tmp_path):
    """Gives fit(train, validation, epochs), which returns a function from rows to labels."""
    folder, lr = downloaded(), LEARNING_RATES[method]
    trial = rig(method=method, folder=folder, precision=PRECISION, max_length=128, lr=lr)

    def ours(train, validation, epochs):
        trial.settings = trial.settings.model_copy(update={"epochs": epochs})
        # A context that holds epochs would be continued, and so do less.
        trial.context = replace(
            trial.context, clock=Clock(), epochs=[], on_step=(steps := []).append
        )
        fitted = trial.fit(train, validation)
        assert len(steps) == epochs * -(-len(train) // 16)
        return lambda rows: fitted.predict(rows).labels

    def trainer(train, validation, epochs):
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=3)
        if method == "head_only":
            model.bert.requires_grad_(False).pooler.requires_grad_(True)
            model.bert.register_forward_pre_hook(without_dropout)
        if method == "lora":
            adapters = LoraConfig(task_type="SEQ_CLS", r=8, lora_alpha=16, lora_dropout=0.1)
            model = get_peft_model(model, adapters)

        def encode(rows):
            ids = tokenizer(rows.texts, truncation=True, max_length=128)["input_ids"]
            return [{"input_ids": i, "labels": y} for i, y in zip(ids, rows.labels, strict=True)]

        arguments = TrainingArguments(
            str(tmp_path),
            per_device_train_batch_size=16,
            per_device_eval_batch_size=16,
            num_train_epochs=epochs,
            learning_rate=lr,
            weight_decay=0.01,
            warmup_steps=0.1,
            eval_strategy="epoch",
            save_strategy="no",
            bf16=PRECISION == "bf16",
            use_cpu=True,
            disable_tqdm=True,
        )
        plain = Trainer(
            model,
            arguments,
            train_dataset=encode(train),
            eval_dataset=encode(validation),
            processing_class=tokenizer,
        )
        plain.train()

        def predict(rows):
            encoded = encode(rows)
            order = np.argsort([len(row["input_ids"]) for row in encoded])
            logits = plain.predict([encoded[row] for row in order]).predictions
            return logits.argmax(1)[order.argsort()]

        return predict

    return {"ours": ours, "trainer": trainer}[request.param]


@both
@each_method
@pytest.mark.parametrize(("rows", "epochs"), [(2000, 3), (45_615, 1)])
def test_fit(benchmark, shared_data, fitter, method, rows, epochs):
    benchmark.group = f"{method}: fit {rows:,} rows, {epochs} epochs"
    validation = tweets(shared_data, "val", VALIDATION_ROWS)
    fitter(tweets(shared_data, "train", 32), tweets(shared_data, "val", 32), 1)  # first-use costs
    predict = benchmark.pedantic(fitter, [tweets(shared_data, "train", rows), validation, epochs])
    majority = np.bincount(validation.labels).max()
    assert (predict(validation) == validation.labels).sum() > majority


@both
@each_method
@pytest.mark.parametrize("rows", [2000, 45_615])
def test_predict(benchmark, shared_data, fitter, method, rows):
    benchmark.group = f"{method}: predict {rows:,} rows"
    predict = fitter(tweets(shared_data, "train", 32), tweets(shared_data, "val", 32), 1)
    assert len(benchmark.pedantic(predict, [tweets(shared_data, "train", rows)])) == rows
