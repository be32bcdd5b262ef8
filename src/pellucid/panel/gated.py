"""EVNet's gate in front of a linear label head."""

import numpy as np
import torch
from numpy.typing import NDArray

from pellucid.evnet.gate import INITIAL_WEIGHT, Gate
from pellucid.panel.shortlist import Shortlist
from pellucid.training.optimizers import Adam

STEPS = 300
BATCH = 512
RATE = 0.05
DECAY = 0.003


@torch.inference_mode()
def closing_order(shortlist: Shortlist, seed: int) -> NDArray:
    """Return the shortlist's places, with the feature that stays open longest first."""
    target, n_features = shortlist.target, len(shortlist.features)
    x = torch.from_numpy(shortlist.values.astype(np.float32) / INITIAL_WEIGHT)
    wanted = np.eye(target.n_classes)[target.values] if target.n_classes else target.standardised
    y = torch.from_numpy(wanted.astype(np.float32))
    draws = np.random.default_rng(seed).choice(len(y), (STEPS, BATCH), p=target.weights)
    gate = Gate(n_features, 1, STEPS, x.device)
    head, bias = torch.zeros(y.shape[1], n_features), torch.zeros(y.shape[1], 1)
    optimizer, lifetime = Adam([head, bias]), torch.zeros(n_features)
    is_forced = torch.arange(n_features) < shortlist.n_forced
    for number, rows in zip(torch.arange(1.0, STEPS + 1), torch.from_numpy(draws), strict=True):
        weights = gate.weights.masked_fill(is_forced, INITIAL_WEIGHT)
        batch = x.index_select(0, rows)
        output = torch.addmm(bias, weights * head, batch.T)
        output = output.softmax(dim=0) if target.n_classes else output
        error = (output - y.index_select(0, rows).T) / BATCH
        at_product = error @ batch
        gate.step((at_product * head).sum(dim=0), number)
        optimizer.step([at_product * weights + DECAY * head, error.sum(dim=1)], RATE, number)
        lifetime += gate.weights > 0
    lifetime[is_forced] = torch.inf
    return np.argsort(-lifetime.numpy(), kind="stable")
