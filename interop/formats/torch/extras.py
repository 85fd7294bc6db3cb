"""The little that PyTorch lacks. Generated source carries a copy of what it uses."""

import base64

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


class BatchNorm(nn.BatchNorm1d):
    """For any number of axes."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.unsqueeze(-1).flatten(2)).reshape(x.shape)


class FrozenBatchNorm(nn.BatchNorm1d):
    """For any number of axes. Training too uses its statistics, and leaves them as they are."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        tensors = self.weight, self.bias, self.running_mean, self.running_var
        return torch.batch_norm(x, *tensors, False, 0.0, self.eps, True)


def decoded(text: str, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """From the base64 of its bytes."""
    data = bytearray(base64.b64decode(text))
    return (torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)).view(
        shape
    )
