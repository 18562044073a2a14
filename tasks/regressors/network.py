"""What the trained regressors have in common: a torch module from a grid to its counts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from tasks.arrays import Floats
from tasks.grid.cell_grid import Grid


class Network(nn.Module, ABC):
    kind: ClassVar[str]
    grid: Grid

    @classmethod
    @abstractmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        """The network whose `state_dict()` that is."""

    @property
    @abstractmethod
    def size(self) -> int:
        """In parameters, which are 32 bits each."""

    @abstractmethod
    def counts(self) -> Floats:
        """The pooled count of every cell, flat, and to the last bit the same on any processor."""


@contextmanager
def one_thread() -> Iterator[None]:
    """These tensors are so small that further threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)
