"""Heads on frozen vectors (batch, 3, features), and their training."""

import copy
import math
from itertools import pairwise

import numpy as np

from insincere.encoders.backend import DEVICE, Tensor, nn, tensor, torch
from insincere.encoders.loops import adam
from insincere.ensemble.member import Epoch
from insincere.ensemble.metrics import log_loss
from insincere.errors import InputError
from insincere.progress import check_time
from insincere.pronouns.passages import SWAPPED
from insincere.pronouns.recipes import Frozen

OTHER_ORDER = [0, 2, 1]  # of the mentions


def taper(widths: list[int], outputs: int, dropout: float) -> nn.Sequential:
    layers = []
    for wide, narrow in pairwise(widths):
        layers += [nn.Dropout(dropout), nn.Linear(wide, narrow), nn.BatchNorm1d(narrow), nn.ReLU()]
    return nn.Sequential(*layers, nn.Dropout(dropout), nn.Linear(widths[-1], outputs))


class Tapering(nn.Module):
    """The three vectors end to end, through ever narrower layers."""

    def __init__(self, spec: Frozen, width: int) -> None:
        super().__init__()
        self.layers = taper([3 * width, *spec.units], 3, spec.dropout)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.layers(vectors.flatten(1))


class Products(nn.Module):
    """One small network judges each name by its vector's product with the pronoun's."""

    def __init__(self, spec: Frozen, width: int) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(width, affine=False)
        self.name = taper([3 * width, *spec.units], 1, spec.dropout)

    def forward(self, vectors: Tensor) -> Tensor:
        p, a, b = self.scale(vectors.flatten(0, 1)).unflatten(0, (-1, 3)).unbind(1)
        names = self.name(torch.cat([torch.cat([p * name, p, name], 1) for name in (a, b)]))
        return nn.functional.pad(names.reshape(2, -1).T, (0, 1))  # neither's logit is 0


class Attention(nn.Module):
    """One small network judges each name by the attention between it and the pronoun."""

    def __init__(self, spec: Frozen, width: int) -> None:
        super().__init__()
        self.scale = nn.BatchNorm1d(width, affine=False)
        self.name = taper([width, *spec.units], 1, spec.dropout)

    def forward(self, links: Tensor) -> Tensor:
        names = self.name(self.scale(links[:, 1:].flatten(0, 1).sqrt()))
        return nn.functional.pad(names.reshape(-1, 2), (0, 1))


BODIES: dict[str, type[nn.Module]] = {"tapering": Tapering, "products": Products, "attention": Attention}


def build(spec: Frozen, vectors: np.ndarray) -> nn.Module:
    return BODIES[spec.body](spec, vectors.shape[2]).to(DEVICE)


def probabilities(head: nn.Module, vectors: np.ndarray) -> np.ndarray:
    """Averaged over both orders of the names."""
    with torch.inference_mode():
        given, other = (head.eval()(tensor(order)) for order in (vectors, vectors[:, OTHER_ORDER]))
        return (given + other[:, SWAPPED]).div(2).softmax(1).cpu().numpy()


def train(
    head: nn.Module, spec: Frozen, rows: tuple[np.ndarray, np.ndarray], watched: tuple[np.ndarray, np.ndarray]
) -> list[Epoch]:
    """On vectors and labels, with the names in random order. Ends with the best epoch's weights."""
    vectors, labels = tensor(rows[0]), tensor(rows[1]).long()
    vectors = torch.cat([vectors, vectors[:, OTHER_ORDER]])
    labels = torch.cat([labels, tensor(np.array(SWAPPED))[labels]])
    optimizer, count = adam({head: spec.rate}), len(rows[1])
    history: list[Epoch] = []
    best, lowest, waited = head.state_dict(), math.inf, 0
    while len(history) < spec.most_epochs and waited < spec.stop_after:
        check_time()
        head.train()
        order, total = torch.randperm(count) + count * torch.randint(2, (count,)), 0
        for batch in order.tensor_split(max(1, count // spec.batch)):
            loss = nn.functional.cross_entropy(head(vectors[batch]), labels[batch])
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            total += loss.detach() * len(batch)
        held_out = log_loss(watched[1], probabilities(head, watched[0]))
        if not math.isfinite(held_out):
            raise InputError(f"{spec.name}'s loss is not a number; lower the recipe's rate.")
        history.append(Epoch("head", float(total) / count, held_out))
        waited += 1
        if held_out < lowest:
            best, lowest, waited = copy.deepcopy(head.state_dict()), held_out, 0
        elif waited % spec.halve_after == 0:
            for group in optimizer.param_groups:
                group["lr"] /= 2
    head.load_state_dict(best)
    return history
