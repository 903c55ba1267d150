"""Gaussian algebra that the fast memories share."""

from collections.abc import Sequence

import torch
from torch import Tensor


def solve_covariance(covariance: Tensor, rows: Tensor, ridge: float) -> Tensor:
    """`rows @ inverse(covariance + ridge * I)`, worked out in float64."""
    ridged = covariance.double() + ridge * torch.eye(len(covariance), dtype=torch.float64)
    solved = torch.cholesky_solve(rows.double().T, torch.linalg.cholesky(ridged))
    return solved.T.to(rows.dtype)


def factor_scores(factors: Tensor, rows: Tensor) -> Tensor:
    """E[u | row], where `row = u @ factors + e`, and u and e are standard normal."""
    gram = factors @ factors.T
    rounding = 1e-6 * float(gram.trace())  # keeps a float32 product positive definite
    return solve_covariance(gram, rows @ factors.T, 1 + rounding)


def apply_precision(factors: Tensor, rows: Tensor) -> Tensor:
    """`rows @ inverse(I + factors.T @ factors)`, by Woodbury's identity."""
    return rows - factor_scores(factors, rows) @ factors


def stack_factors(parts: Sequence[tuple[Tensor, Tensor]], width: int, most: int) -> Tensor:
    """At most `most` factors for the sum of several low-rank covariances, strongest first.

    A part is its columns and its (rank, columns) factors. Past `most` in all, the sum is
    sketched in one pass (Nyström), so the work grows only in step with the parts.
    """
    if sum(len(factors) for _, factors in parts) <= most:
        stacked = torch.cat(
            [torch.zeros(len(part), width).index_copy_(1, at, part) for at, part in parts]
        )
        return stacked[stacked.square().sum(1).argsort(descending=True, stable=True)]
    probes = torch.randn(width, most, generator=torch.Generator().manual_seed(0))
    sketch = torch.zeros(width, most)
    for columns, factors in parts:
        sketch.index_add_(0, columns, factors.T @ (factors @ probes[columns]))
    values, vectors = torch.linalg.eigh((probes.T @ sketch).double())
    kept = (values > 1e-5 * values[-1]).nonzero()[:, 0].flip(0)
    sketched: Tensor = (vectors[:, kept] / values[kept].sqrt()).float().T @ sketch.T
    return sketched
