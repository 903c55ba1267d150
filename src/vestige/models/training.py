"""The one training loop."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from vestige.core.progress import track

WARM_UP_SHARE = 0.15
ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


def train(
    network: nn.Module,
    loss: Callable[[], Tensor],
    optimisers: Sequence["Adam | torch.optim.Optimizer"],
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


class Adam:
    """Torch's AdamW function. Its class imports the compiler, which takes a second."""

    def __init__(self, network: nn.Module, learning_rate: float, decay: float = 0.05) -> None:
        self.param_groups = [{"lr": learning_rate, "weight_decay": decay}]
        self._moments: dict[Tensor, tuple[Tensor, Tensor, Tensor]] = {
            p: (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(()))
            for p in network.parameters()
        }

    @torch.no_grad()
    def step(self) -> None:
        rows = [(p, p.grad, *moments) for p, moments in self._moments.items() if p.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
        settings: dict[str, Any] = {**ADAM, **self.param_groups[0]}
        adamw(weights, gradients, means, squares, [], steps, fused=True, **settings)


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
