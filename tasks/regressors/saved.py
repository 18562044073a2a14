"""A trained model as a file, and queries on it that need no other site.

The file is safetensors: the network's tensors, and one line of JSON that describes them.
"""

import hashlib
import json
from functools import cached_property
from importlib import import_module
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
from torch import Tensor

from tasks.arrays import Floats
from tasks.errors import DataError, SpecError, suggest
from tasks.grid.cell_grid import Grid, grid_from_json, grid_to_json
from tasks.regressors.network import Network, one_thread

VERSION = 2  # version 1 lacks `paper`'s schedule and link, which `Paper.restore` supplies

_KEY = "fedvis"
_NETWORKS = {"field": "FieldNetwork", "paper": "Paper"}


class _Versioned(msgspec.Struct):
    version: int


class _Header(_Versioned):
    model: str
    grid: str
    sha256: str


class Model:
    """The pooled counts of a chart, as its trained network predicts them. Nothing is hidden."""

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def grid(self) -> Grid:
        return self.network.grid

    @property
    def kind(self) -> str:
        return self.network.kind

    @property
    def parameters(self) -> int:
        return self.network.size

    def predict(self) -> Floats:
        """Every cell's count, with one dimension for each channel of `grid`."""
        return self._counts.copy()

    def query(self, **coordinates: object) -> float | Floats:
        """The count of the cell at these numbers, labels or dates, given by channel.

        Channels that are left out stay as the dimensions of an array.
        """
        axes = self.grid.axes
        for channel in sorted(coordinates.keys() - axes.keys()):
            raise SpecError(f"the model has no channel {channel!r}. {suggest(channel, axes)}")
        found = self._counts[
            tuple(
                axis.locate(coordinates[channel]) if channel in coordinates else slice(None)
                for channel, axis in axes.items()
            )
        ]
        return np.array(found) if found.ndim else float(found)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(model_file(self.network))

    @cached_property
    def _counts(self) -> Floats:
        with one_thread():
            return self.network.counts().reshape(self.grid.shape)


def model_file(network: Network) -> bytes:
    tensors, grid = network.state_dict(), grid_to_json(network.grid)
    header = _Header(VERSION, network.kind, grid, _digest(network.kind, grid, tensors))
    return safetensors.torch.save(tensors, {_KEY: msgspec.json.encode(header).decode()})


def load_model(source: str | PathLike[str] | bytes) -> Model:
    """The model in a file, or in a file's content."""
    name = "the model" if isinstance(source, bytes) else str(source)
    try:
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    damaged = DataError(f"{name} is damaged, or is not a fedvis model. Copy or train it again.")
    try:
        tensors = safetensors.torch.load(content)
        # The library reads metadata from paths only. It follows the header's 8-byte length.
        text = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        version = msgspec.json.decode(text[_KEY], type=_Versioned).version
        if version > VERSION:
            raise DataError(
                f"{name} has format version {version}, and this fedvis reads {VERSION}. "
                "Upgrade fedvis."
            )
        header = msgspec.json.decode(text[_KEY], type=_Header)
        if version < 1 or header.sha256 != _digest(header.model, header.grid, tensors):
            raise damaged
        kind = _NETWORKS[header.model]
        network: type[Network] = getattr(import_module(f"tasks.regressors.{header.model}"), kind)
        return Model(network.restore(grid_from_json(header.grid), tensors))
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, RuntimeError):
        raise damaged from None


def _digest(kind: str, grid: str, tensors: dict[str, Tensor]) -> str:
    return hashlib.sha256((kind + grid).encode() + safetensors.torch.save(tensors)).hexdigest()
