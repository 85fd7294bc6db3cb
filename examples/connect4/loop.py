"""Learn Connect Four by self-play, with workers that share one replay buffer.

python examples/connect4/loop.py FOLDER [--rounds N] [--games N] [--workers python,go]
"""

import argparse
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from play import COLUMNS, ROWS, Net, play
from torch import Tensor, nn
from torch.nn import functional

import interop
from interop.runtimes.predictors import GoPredictor
from interop.runtimes.toolchains import GO

HERE = Path(__file__).parent
WINDOW, EPOCHS, FILTERS = 20_000, 4, 32


def go_worker(folder: Path) -> list[str]:
    """It runs the net in the library of Python's onnxruntime."""
    go, program = GoPredictor(), (folder / "worker").absolute()
    if lacking := go.missing():
        sys.exit(f"cannot build the Go worker: {'; '.join(lacking)}. Or choose --workers python")
    variables = go.environment()
    build = [str(go.tools[GO].program), "build", "-buildvcs=false", "-o", str(program)]
    subprocess.run(build, cwd=HERE / "worker", env=os.environ | variables, check=True)
    return ["env", f"ONNXRUNTIME_LIBRARY={variables['ONNXRUNTIME_LIBRARY']}", str(program)]


WORKERS: dict[str, Callable[[Path], list[str]]] = {
    "python": lambda folder: [sys.executable, str(HERE / "play.py")],
    "go": go_worker,
}
"""Each may build in the folder, and gives a command to run with NET.onnx BUFFER GAMES SEED."""


class PolicyValueNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in (2, FILTERS, FILTERS):
            layers += [nn.Conv2d(inputs, FILTERS, 3, padding=1), nn.BatchNorm2d(FILTERS), nn.ReLU()]
        self.trunk = nn.Sequential(*layers)
        self.policy = nn.Conv2d(FILTERS, 1, (ROWS, 1))
        self.value = nn.Linear(FILTERS, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(planes)
        return self.policy(features).flatten(1), self.value(features.mean((2, 3))).tanh()


def export(net: nn.Module, path: Path) -> str:
    names = ["planes", "policy", "value"]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            net.eval(),
            (torch.zeros(1, 2, ROWS, COLUMNS),),
            path,
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={name: {0: "n"} for name in names},
            dynamo=False,
        )
    return str(path)


def self_play(commands: Sequence[list[str]], net: str, buffer: Path, games: int, seed: int) -> None:
    workers = [
        subprocess.Popen([*command, net, buffer, str(games), str(seed + number)])
        for number, command in enumerate(commands)
    ]
    statuses = [worker.wait() for worker in workers]
    if any(statuses):
        sys.exit("a worker failed")


def learn(net: nn.Module, optimiser: torch.optim.Optimizer, loader: interop.Loader) -> float:
    """One epoch over the newest window, in which each record is mirrored or not by chance."""
    net.train()
    losses = []
    for batch in loader:
        batch = batch.to("cpu")
        logits, value = net(batch.planes)
        loss = functional.cross_entropy(logits, batch.policy)
        loss += functional.mse_loss(value[:, 0], batch.outcome)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


def match(challenger: Net, holder: Net, games: int) -> list[float]:
    """The challenger's results. Each side moves first in half of the games."""
    first = [game.outcome[0] for game in play([challenger, holder], games // 2, 0, explore=False)]
    second = [game.outcome[1] for game in play([holder, challenger], games // 2, 1, explore=False)]
    return first + second


def train(folder: Path, rounds: int, games: int, workers: Sequence[str]) -> list[float]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    folder.mkdir(parents=True)
    commands, buffer = [WORKERS[name](folder) for name in workers], folder / "replay"
    net, loader = PolicyValueNet(), None
    optimiser = torch.optim.Adam(net.parameters(), lr=3e-3, weight_decay=1e-4)
    first = latest = export(net, folder / "net-0.onnx")
    for number in range(1, rounds + 1):
        self_play(commands, latest, buffer, games, seed=number * len(commands))
        kept = interop.tidy_buffer(buffer, keep=2 * WINDOW).records
        if loader is None:
            loader = interop.Loader(buffer, 64, follow=WINDOW)
        losses = [learn(net, optimiser, loader) for _ in range(EPOCHS)]
        latest = export(net, folder / f"net-{number}.onnx")
        print(f"round {number}: {kept:,} records, loss {losses[-1]:.3f}", flush=True)
    results = match(Net(latest), Net(first), min(games, 100))
    won, drawn, lost = map(results.count, (1, 0, -1))
    print(f"against the first net: won {won}, drew {drawn}, lost {lost}")
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Learn Connect Four by self-play.")
    parser.add_argument("folder", type=Path, help="a new folder, for the nets and the buffer")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--games", type=int, default=100, help="of each worker in a round")
    parser.add_argument("--workers", default="python,go", help=f"of {', '.join(WORKERS)}")
    arguments = parser.parse_args()
    train(arguments.folder, arguments.rounds, arguments.games, arguments.workers.split(","))
