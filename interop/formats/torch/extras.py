"""The few modules that `torch.nn` lacks. Generated source carries a copy of those that it uses."""

import torch
from torch import nn


class Log(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.log()


class Permute(nn.Module):
    def __init__(self, *axes: int) -> None:
        super().__init__()
        self.axes = list(axes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.permute(self.axes)


class Reshape(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.shape = [-1, *shape]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.reshape(self.shape)


class Long(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.long()


class UnevenAvgPool2d(nn.Module):
    """Leaves padding out of the average. `padding` is (left, right, top, bottom)."""

    def __init__(
        self,
        kernel_size: tuple[int, int],
        stride: tuple[int, int],
        padding: tuple[int, int, int, int],
    ) -> None:
        super().__init__()
        self.pad = nn.ZeroPad2d(padding)
        self.pool = nn.AvgPool2d(kernel_size, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.pool(self.pad(x)) / self.pool(self.pad(x.new_ones(x.shape[2:])[None]))
