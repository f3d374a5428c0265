"""The networks as a skilled user writes them with torch and transformers alone."""

import re
from collections import Counter

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from transformers import AutoModel, AutoTokenizer

WORD = re.compile(r"\w+|[^\w\s]")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Pooled(nn.Module):
    """Layers from padded ids to (texts, maps, time), max-pooling and a dense layer."""

    def __init__(self, words, dimensions, features):
        super().__init__()
        self.table = nn.Embedding(words, dimensions, padding_idx=0)
        nn.init.normal_(self.table.weight[1:], std=0.1)
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(features, 3))

    def forward(self, texts):
        ids = pad_sequence(texts, batch_first=True).to(DEVICE)
        maps = self.maps(self.table(ids), [len(text) for text in texts])
        return self.output(maps.masked_fill((ids == 0)[:, None], -torch.inf).max(2).values)


class BiLstm(Pooled):
    def __init__(self, words):
        super().__init__(words, 100, 128)
        self.lstm = nn.LSTM(100, 64, 2, bidirectional=True, dropout=0.5)

    def maps(self, x, lengths):
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0].mT


class TextCnn(Pooled):
    def __init__(self, words):
        super().__init__(words, 100, 300)
        self.output.insert(0, nn.ReLU())
        self.convolutions = nn.ModuleList(nn.Conv1d(100, 100, w, padding=w // 2) for w in (3, 4, 5))

    def maps(self, x, lengths):
        return torch.cat([each(x.mT)[..., : x.shape[1]] for each in self.convolutions], 1)


class StackedCnn(Pooled):
    def __init__(self, words):
        super().__init__(words, 32, 64)
        self.output.insert(0, nn.ReLU())
        self.layers = nn.Sequential(
            *(nn.Conv1d(32, 64, 3, padding=1), nn.BatchNorm1d(64), nn.ReLU(), nn.Dropout(0.25)),
            *(nn.Conv1d(64, 64, 3, padding=1), nn.BatchNorm1d(64)),
        )

    def maps(self, x, lengths):
        return self.layers(x.mT)


class OneStepBiLstm(nn.LSTM):
    def forward(self, x):
        return super().forward(x[None])[0][0]


def head(kind, width):
    layers, features = {
        "linear": ([], width),
        "cnn": ([nn.Linear(width, 512), nn.ReLU()], 512),
        "bilstm": (
            [nn.Linear(width, 192), OneStepBiLstm(192, 96, bidirectional=True), nn.ReLU()],
            192,
        ),
    }[kind]
    return nn.Sequential(*layers, nn.Dropout(0.5), nn.Linear(features, 3)).to(DEVICE)


def train_epoch(network, batch_of, labels, batch_size):
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3, fused=True)
    batches, labels = torch.randperm(len(labels)).split(batch_size), torch.tensor(labels)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    network.train()
    for rows in batches:
        optimizer.zero_grad()
        F.cross_entropy(network(batch_of(rows)), labels[rows].to(DEVICE)).backward()
        optimizer.step()
        schedule.step()


@torch.no_grad()
def sorted_by_length(compute, items, batch_size):
    order = np.argsort([-len(item) for item in items])
    batches = np.split(order, range(batch_size, len(order), batch_size))
    return torch.cat([compute([items[row] for row in rows]) for rows in batches])[order.argsort()]


class WordModel:
    def __init__(self, method):
        self.kind = {"bilstm": BiLstm, "text_cnn": TextCnn, "stacked_cnn": StackedCnn}[method]

    def fit(self, train, validation, batch_size):
        words = [WORD.findall(text.lower()) for text in train.texts]
        counts = Counter(word for text in words for word in text)
        self.numbers = {word: n for n, (word, _) in enumerate(counts.most_common(20_000), 2)}
        self.network, ids = self.kind(len(self.numbers) + 2).to(DEVICE), self.ids(words)
        train_epoch(
            self.network, lambda rows: [ids[row] for row in rows.tolist()], train.labels, batch_size
        )
        self.predict(validation)

    def ids(self, words):
        return [torch.tensor([self.numbers.get(w, 1) for w in text[:128]] or [1]) for text in words]

    def predict(self, examples):
        ids = self.ids(WORD.findall(text.lower()) for text in examples.texts)
        return sorted_by_length(self.network.eval(), ids, 128).softmax(1).cpu().numpy()


class SentenceModel:
    """It embeds as sentence-transformers' `encode` does: by length, in batches of 32."""

    def __init__(self, folder, kind, dtype):
        self.folder, self.kind, self.dtype = folder, kind, dtype

    def embed(self, examples):
        def pooled(texts):
            tokens = self.tokenizer(
                texts, padding=True, truncation=True, max_length=128, return_tensors="pt"
            ).to(DEVICE)
            states, mask = self.body(**tokens)[0].float(), tokens["attention_mask"][..., None]
            return F.normalize((states * mask).sum(1) / mask.sum(1))

        return sorted_by_length(pooled, examples.texts, 32)

    def fit(self, train, validation, batch_size):
        self.tokenizer = AutoTokenizer.from_pretrained(self.folder)
        self.body = AutoModel.from_pretrained(self.folder, dtype=self.dtype).to(DEVICE)
        vectors = self.embed(train)
        self.network = head(self.kind, vectors.shape[1])
        train_epoch(self.network, vectors.__getitem__, train.labels, batch_size)
        self.predict(validation)

    @torch.no_grad()
    def predict(self, examples):
        return self.network.eval()(self.embed(examples)).softmax(1).cpu().numpy()
