"""Train a small policy-value network, by default on the demo's generated 9x9 games.

python examples/train.py [RECORDS] [--epochs N] [--device cuda]
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

import interop
from interop.pytorch import BatchDataset

DEMO = Path(interop.__file__).parent / "demo"
FILTERS = 32


class PolicyValueNet(nn.Module):
    def __init__(self, planes: int, points: int, moves: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in (planes, FILTERS, FILTERS):
            layers += [nn.Conv2d(inputs, FILTERS, 3, padding=1), nn.BatchNorm2d(FILTERS), nn.ReLU()]
        self.trunk = nn.Sequential(*layers)
        self.points = nn.Conv2d(FILTERS, 1, 1)
        self.pass_and_value = nn.Linear(FILTERS, 2)
        # In Go the moves are the points and a pass. Other games need a layer to map them.
        self.moves = nn.Identity() if moves == points + 1 else nn.Linear(points + 1, moves)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes)
        passing, value = self.pass_and_value(features.mean((2, 3))).split(1, dim=1)
        logits = self.moves(torch.cat([self.points(features).flatten(1), passing], dim=1))
        return logits, value[:, 0].tanh()


def masked_mean(losses: Tensor, mask: Tensor) -> Tensor:
    return (losses * mask).sum() / mask.sum().clamp(min=1)


def train(path: Path, epochs: int, device: str | None) -> None:
    torch.manual_seed(0)
    records = interop.read_records(path)
    batches = BatchDataset(records, 64, device=device)
    planes, height, width = records[0]["planes"].shape
    net = PolicyValueNet(planes, height * width, len(records[0]["policy"])).to(device)
    optimiser = torch.optim.Adam(net.parameters(), lr=3e-3)
    for epoch in range(epochs):
        totals = torch.zeros(2, device=device)
        for batch in batches:
            logits, value = net(batch.planes)
            if "legal" in batch.extras:  # Not -inf, which times a target of 0 is NaN.
                logits = logits.masked_fill(~batch.extras["legal"], -1e4)
            surprise = functional.cross_entropy(logits, batch.policy, reduction="none")
            policy_loss = masked_mean(surprise, batch.policy_mask)
            value_loss = masked_mean((value - batch.outcome) ** 2, batch.outcome_mask)
            optimiser.zero_grad()
            (policy_loss + value_loss).backward()
            optimiser.step()
            totals += torch.stack([policy_loss, value_loss]).detach()
        policy, outcome = (totals / len(batches)).tolist()
        print(f"epoch {epoch}: policy loss {policy:.3f}, value loss {outcome:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a small policy-value network.")
    parser.add_argument("records", type=Path, nargs="?", default=DEMO)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    train(arguments.records, arguments.epochs, arguments.device)
