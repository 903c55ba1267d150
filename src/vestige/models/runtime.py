"""Seeds and threads for torch, set for one piece of work and then put back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from vestige.core.errors import InputError
from vestige.core.settings import ComputeSettings


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reproducible(seed: int, compute: ComputeSettings) -> Iterator[None]:
    on_gpu = compute.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise InputError(
            "compute.device is cuda, but torch finds no GPU. Install a CUDA build of torch, "
            "or pass --set compute.device=cpu."
        )
    with threads(compute.threads), torch.random.fork_rng(devices=[0] if on_gpu else []):
        torch.manual_seed(seed)
        yield
