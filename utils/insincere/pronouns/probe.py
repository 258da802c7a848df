"""Look inside a frozen encoder as it reads a batch of passages."""

from typing import Any

from insincere.encoders.backend import Tensor, tensor, torch
from insincere.encoders.loops import encoded
from insincere.encoders.pieces import Pieces


def probe(network: Any, layers: list[int], half: bool, batch: Pieces) -> tuple[Tensor, Tensor]:
    """Each mention's mean vector in `layers`, and its links with the pronoun in every layer.

    The batch marks the first and the last piece of each mention.
    """
    outputs, _ = encoded(network, batch, half, inside=True)
    own, echoes = _places(batch)
    states = torch.stack([outputs.hidden_states[layer] for layer in layers], 1).float()
    vectors = torch.einsum("bmt,bltw->bmlw", own / own.sum(2, keepdim=True), states)

    rows, pronoun = torch.arange(len(batch)), tensor(batch.marks[:, 0])
    paid = torch.stack([layer[rows, :, pronoun] for layer in outputs.attentions], 1)
    received = torch.stack([layer[rows, :, :, pronoun] for layer in outputs.attentions], 1)
    attention = torch.cat([paid, received], 2).float()  # (batch, layers, 2 * heads, time)
    links = [torch.einsum("bmt,blht->bmlh", places, attention) for places in (own, echoes)]
    return vectors, torch.cat(links, 3)


def _places(batch: Pieces) -> tuple[Tensor, Tensor]:
    """Masks (batch, mentions, time) of a mention's own pieces, and of the same pieces elsewhere."""
    ids = tensor(batch.padded(-1)[0])
    first, last = tensor(batch.marks).reshape(len(batch), -1, 2, 1).unbind(2)
    time = torch.arange(ids.shape[1], device=ids.device)
    own = (first <= time) & (time <= last)
    echoes = own.float() @ (ids[:, :, None] == ids[:, None]).float() > 0
    return own.float(), (echoes & ~own).float()
