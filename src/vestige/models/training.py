"""The one training loop."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from vestige.core.progress import track

WARM_UP_SHARE = 0.15


def train(
    network: nn.Module,
    loss: Callable[[], Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    steps: int,
    description: str,
    *,
    anneal: bool = True,
    stop: Callable[[int], bool] | None = None,
) -> None:
    """Minimise `loss`, which draws its own mini-batch. `stop` is asked after every step."""
    groups = [(group, group["lr"]) for each in optimisers for group in each.param_groups]
    network.train()
    for step in track(range(steps), description):
        for group, peak in groups if anneal else ():
            group["lr"] = peak * _rise_and_fall((step + 0.5) / steps)
        network.zero_grad()
        torch.autograd.backward(loss())
        for optimiser in optimisers:
            optimiser.step()
        if stop is not None and stop(step + 1):
            break
    network.eval()


def adam(network: nn.Module, learning_rate: float, decay: float = 0.05) -> torch.optim.Optimizer:
    return torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=decay, fused=True)


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.detach().cpu() for name, value in network.state_dict().items()}


def restored(build: Callable[[], nn.Module], weights: dict[str, Tensor]) -> nn.Module:
    """A network with stored weights. Building it leaves torch's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    network.load_state_dict(weights)
    return network.eval().requires_grad_(False)


def _rise_and_fall(done: float) -> float:
    if done < WARM_UP_SHARE:
        return done / WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))) / 2
