"""Four ways to tell a core which sensors are present. Each maps (batch, sensors) to a vector."""

import torch
from torch import Tensor, nn

from vestige.core.recipes import Conditioning


class Unconditioned(nn.Module):
    """The standard solver is told nothing."""

    size: int = 0

    def forward(self, present: Tensor) -> Tensor:
        return present[:, : self.size]


class MultiHot(Unconditioned):
    """Solver-MH is told the presence flags as they are."""

    def __init__(self, sensors: int) -> None:
        super().__init__()
        self.size = sensors


class SensorEmbeddings(Unconditioned):
    """Solver-SE is told the maximum over the present sensors' embeddings."""

    def __init__(self, sensors: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.embeddings = nn.Parameter(torch.randn(sensors, size) / 2)

    def nodes(self, present: Tensor) -> Tensor:
        """(batch, sensors, size)."""
        return self.embeddings.expand(len(present), -1, -1)

    def forward(self, present: Tensor) -> Tensor:
        """Equation 3. No sensor at all gives zeros."""
        active = self.nodes(present).masked_fill(present[..., None] == 0, -1e9)
        return active.max(1).values * present.amax(1, keepdim=True)


class SensorGraph(SensorEmbeddings):
    """Solver-CM first lets the present sensors exchange messages."""

    def __init__(self, sensors: int, size: int, dropout: float) -> None:
        super().__init__(sensors, size)
        self.edge, self.node = nn.Linear(2 * size, size), nn.Linear(2 * size, size)
        self.activate = nn.Sequential(nn.LeakyReLU(), nn.Dropout(dropout))

    def messages(self) -> Tensor:
        """Equation 1: (sender, receiver, size), with none from a sensor to itself."""
        receiver, sender = (self.embeddings @ half.T for half in self.edge.weight.chunk(2, 1))
        messages: Tensor = self.activate(sender[:, None] + (receiver + self.edge.bias))
        return messages * (1 - torch.eye(len(sender), device=sender.device))[..., None]

    def nodes(self, present: Tensor) -> Tensor:
        """Equation 2. The sum is divided by the number of known sensors, to keep its size."""
        sensors = len(self.embeddings)
        received = (present / sensors @ self.messages().flatten(1)).unflatten(1, (sensors, -1))
        updated: Tensor = self.node(torch.cat([super().nodes(present), received], -1))
        activated: Tensor = self.activate(updated)
        return activated


def build_conditioning(
    kind: Conditioning, sensors: int, size: int, dropout: float = 0.0
) -> Unconditioned:
    match kind:
        case "none":
            return Unconditioned()
        case "multi-hot":
            return MultiHot(sensors)
        case "embeddings":
            return SensorEmbeddings(sensors, size)
        case "graph":
            return SensorGraph(sensors, size, dropout)
