"""Fine-tune an encoder under a head, and read rows with either."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from insincere.encoders.backend import DEVICE, HALF, Tensor, precision, tensor, torch
from insincere.encoders.heads import HEADS
from insincere.encoders.pieces import Pieces
from insincere.encoders.pretrained import Encoder
from insincere.errors import InputError
from insincere.progress import tracked
from insincere.recipes import Tuning
from insincere.training.batches import scoring_batches, training_batches
from insincere.workers import whole_machine

LADDER = np.r_[8:32:4, 32:128:8, 128:8193:32]  # the mask hides padding, so rungs only spare work
WARM_UP = 0.1
WEIGHT_DECAY = 0.01
HEAD_PACE = 10  # a head starts from nothing, so its rate is this many times the encoder's


class Network(torch.nn.Module):
    def __init__(self, encoder: Encoder, head: str) -> None:
        super().__init__()
        self.body = encoder.network()
        self.head = HEADS[head](self.body.config.hidden_size).to(DEVICE)

    def forward(self, batch: Pieces) -> Tensor:
        outputs, real = encoded(self.body, batch, half=self.training)
        return self.head(outputs.last_hidden_state.float(), real, tensor(batch.marks))


def encoded(body: Any, batch: Pieces, half: bool, inside: bool = False) -> tuple[Any, Tensor]:
    """The encoder's outputs, with every layer's if `inside`, and the mask of the real pieces."""
    ids, real = map(tensor, batch.padded(body.config.pad_token_id or 0))
    with precision(half):
        outputs = body(ids, attention_mask=real.long(), output_hidden_states=inside, output_attentions=inside)
    return outputs, real


def read(function: Callable[[Pieces], Sequence[Tensor]], pieces: Pieces, label: str) -> list[np.ndarray]:
    """Each result of `function`, for every row, worked out in batches of like length."""
    batches = scoring_batches(pieces.lengths, LADDER, 8192 if DEVICE == "cuda" else 2048)
    # Long and short batches alternate, so that the pace so far tells the time left.
    batches = [batches[place] for place in np.random.default_rng(0).permutation(len(batches))]
    with whole_machine, torch.inference_mode():
        results = [function(pieces.take(rows)) for rows in tracked(batches, label)]
    order = np.argsort(np.concatenate(batches))
    return [torch.cat(parts).cpu().numpy()[order] for parts in zip(*results, strict=True)]


def adam(rates: dict[Any, float]) -> Any:
    """BERT's, with decoupled decay of the matrices alone. `rates` holds one for each module."""
    groups = [
        {"params": weight, "lr": rate, "weight_decay": WEIGHT_DECAY * (weight.ndim > 1)}
        for module, rate in rates.items()
        for weight in module.parameters()
    ]
    return torch.optim.AdamW(groups, eps=1e-6, fused=True)


def fine_tune(network: Network, spec: Tuning, pieces: Pieces, labels: np.ndarray, seed: int) -> list[float]:
    """Returns each epoch's mean loss."""
    rng = np.random.default_rng(seed)
    epochs = [training_batches(pieces.lengths, spec.batch, rng, LADDER) for _ in range(spec.epochs)]
    batches = [rows for epoch in epochs for rows in epoch]
    network.train()
    if spec.tuned_layers:
        _freeze_all_but(network.body, spec.tuned_layers)
    optimizer = adam({network.body: spec.rate, network.head: HEAD_PACE * spec.rate})
    rising = math.ceil(WARM_UP * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / rising, (len(batches) - step) / (len(batches) - rising + 1))
    )
    scaler, losses = torch.amp.GradScaler(DEVICE, enabled=torch.float16 == HALF), []
    for rows in tracked(batches, f"{spec.name}: fine-tuning"):
        # Summed, so that a rung's small batch does not pull as hard as a full one.
        loss = torch.nn.functional.cross_entropy(
            network(pieces.take(rows)), tensor(labels[rows]).long(), reduction="sum"
        )
        scaler.scale(loss / spec.batch).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    means = (torch.stack(losses).reshape(spec.epochs, -1).sum(1) / len(labels)).tolist()
    if not math.isfinite(sum(means)):
        raise InputError(f"{spec.name}'s loss is not a number; lower the recipe's rate.")
    return means


def _freeze_all_but(body: Any, top: int) -> None:
    layers = next(module for module in body.modules() if isinstance(module, torch.nn.ModuleList))
    body.requires_grad_(False).eval()
    layers[-top:].requires_grad_(True).train()
