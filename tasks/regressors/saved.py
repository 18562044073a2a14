"""A trained model as a file, and queries on it that need no other site.

The file is safetensors: the network's tensors, and one line of JSON that describes them.
"""

import hashlib
import json
from functools import cached_property
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.errors import DataError, SpecError, suggest
from tasks.grid.cell_grid import Grid, grid_from_json, grid_to_json

if TYPE_CHECKING:  # torch is slow to load, and a joint model is read without it
    from tasks.linked.joint_model import JointModel
    from tasks.regressors.network import Network

Arrays = dict[str, NDArray[Any]]

VERSION = 2  # version 1 lacks `paper`'s schedule and link, which `Paper.restore` supplies

_KEY = "fedvis"
_NETWORKS = {"field": "FieldNetwork", "paper": "Paper"}


class _Versioned(msgspec.Struct):
    version: int


class _Header(_Versioned):
    model: str
    grid: str  # JSON: a chart's axes, or all that describes a joint model
    sha256: str


class Model:
    """The pooled counts of a chart, as its trained network predicts them. Nothing is hidden."""

    def __init__(self, network: "Network") -> None:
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
        from tasks.regressors.network import one_thread

        with one_thread():
            return self.network.counts().reshape(self.grid.shape)


def model_file(network: "Network") -> bytes:
    arrays = {name: tensor.contiguous().numpy() for name, tensor in network.state_dict().items()}
    return pack(network.kind, grid_to_json(network.grid), arrays)


def pack(kind: str, description: str, arrays: Arrays) -> bytes:
    header = _Header(VERSION, kind, description, _digest(kind, description, arrays))
    return safetensors.numpy.save(arrays, {_KEY: msgspec.json.encode(header).decode()})


def load_model(source: str | PathLike[str] | bytes) -> "Model | JointModel":
    """The model in a file, or in a file's content."""
    name = "the model" if isinstance(source, bytes) else str(source)
    try:
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    damaged = DataError(f"{name} is damaged, or is not a fedvis model. Copy or train it again.")
    try:
        arrays = safetensors.numpy.load(content)
        # The library reads metadata from paths only. It follows the header's 8-byte length.
        text = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        version = msgspec.json.decode(text[_KEY], type=_Versioned).version
        if version > VERSION:
            raise DataError(
                f"{name} has format version {version}, and this fedvis reads {VERSION}. "
                "Upgrade fedvis."
            )
        header = msgspec.json.decode(text[_KEY], type=_Header)
        if version < 1 or header.sha256 != _digest(header.model, header.grid, arrays):
            raise damaged
        return _restored(header, arrays)
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RuntimeError):
        raise damaged from None


def load_chart_model(source: str | PathLike[str] | bytes) -> Model:
    if not isinstance(model := load_model(source), Model):
        raise SpecError("that is the model of a linked page. Give the model of one chart.")
    return model


def _restored(header: _Header, arrays: Arrays) -> "Model | JointModel":
    if header.model == "mixture":
        from tasks.linked.joint_file import decode_model

        return decode_model(header.grid, arrays)
    import torch

    kind = _NETWORKS[header.model]
    network: type[Network] = getattr(import_module(f"tasks.regressors.{header.model}"), kind)
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    return Model(network.restore(grid_from_json(header.grid), tensors))


def _digest(kind: str, description: str, arrays: Arrays) -> str:
    content = (kind + description).encode() + safetensors.numpy.save(arrays)
    return hashlib.sha256(content).hexdigest()
