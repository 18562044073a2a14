"""The joint model as a safetensors file. docs/linked.md describes its tensors and its header."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from os import PathLike
from typing import Any, get_args

import msgspec
import numpy as np
from pydantic import TypeAdapter

from tasks.errors import SpecError
from tasks.grid.axes import AXES
from tasks.grid.axis import Axis
from tasks.linked.accuracy import Accuracy
from tasks.linked.attributes import Attribute, Part, Rounding
from tasks.linked.joint_model import Grouping, JointModel
from tasks.linked.location import Location
from tasks.linked.partition import Cut, Partition
from tasks.reading import Column
from tasks.regressors.mixture import Mixture
from tasks.regressors.saved import Arrays, load_model, pack
from tasks.spec import Condition, Spec
from tasks.spec.conditions import ColumnKind, Conditions, as_moment

LOG_STEPS = 256  # a chance is stored as the whole number nearest to -256 times its logarithm


@dataclass(frozen=True)
class _Description:
    spec: str
    attributes: list[list[dict[str, Any]]]
    noise: list[float]
    rows: float
    accuracy: Accuracy
    sites: int
    epsilon: float
    min_count: int
    date: str
    found: dict[str, tuple[str, ...]] = field(default_factory=dict)


def encode_model(model: JointModel) -> bytes:
    arrays: Arrays = {}
    for at, (attribute, grouping) in enumerate(zip(model.attributes, model.groupings, strict=True)):
        arrays[f"{at}.surprisals"] = surprisals(model.mixture.factors[at])
        arrays[f"{at}.states"] = grouping.states.astype(np.int32)
        arrays[f"{at}.shares"] = grouping.shares.astype(np.float32)
        for number, part in enumerate(attribute.parts):
            if isinstance(part, Partition):
                arrays[f"{at}.outcomes.{number}"] = np.ascontiguousarray(part.outcomes, np.int32)
    description = _Description(
        model.spec.to_text(),
        [list(map(_part_to_json, each.parts)) for each in model.attributes],
        [grouping.noise for grouping in model.groupings],
        model.mixture.rows,
        model.accuracy,
        model.sites,
        model.epsilon,
        model.min_count,
        model.date,
        model.found,
    )
    text = json.dumps(asdict(description), default=lambda moment: moment.isoformat())
    return pack(JointModel.kind, text, arrays)


def surprisals(factor: Any) -> Any:
    return np.rint(-LOG_STEPS * np.log(np.maximum(factor, 1e-12))).astype(np.uint16)


def decode_model(description: str, arrays: Arrays) -> JointModel:
    """Everything is checked for its type: a file may be anyone's, and its cuts become SQL."""
    stored = msgspec.convert(json.loads(description), _Description)
    spec = Spec.from_text(stored.spec)
    attributes, groupings, factors = [], [], []
    for at, parts in enumerate(stored.attributes):
        outcomes = (arrays.get(f"{at}.outcomes.{number}") for number in range(len(parts)))
        attributes.append(Attribute(tuple(map(partial(_part_from_json, spec), parts, outcomes))))
        states, shares = arrays[f"{at}.states"], arrays[f"{at}.shares"]
        groupings.append(Grouping(states.astype(int), shares.astype(float), stored.noise[at]))
        chances = np.exp(arrays[f"{at}.surprisals"] / -LOG_STEPS)
        factors.append(chances / chances.sum(axis=0))
    return JointModel(
        spec,
        tuple(attributes),
        tuple(groupings),
        Mixture(stored.rows, tuple(factors)),
        stored.accuracy,
        stored.sites,
        stored.epsilon,
        stored.min_count,
        stored.date,
        stored.found,
    )


def load_joint_model(source: str | PathLike[str] | bytes | JointModel) -> JointModel:
    model = source if isinstance(source, JointModel) else load_model(source)
    if not isinstance(model, JointModel):
        raise SpecError(
            f"that is a {model.kind!r} model of one chart, which `fedvis render` draws. "
            "Give the model.safetensors of a run with linked = true."
        )
    return model


def _part_to_json(part: Part) -> dict[str, Any]:
    if isinstance(part, Location):  # its shapes are in the spec
        return {"regions": part.stated_by}
    column = {key: getattr(part.column, key) for key in ("name", "kind", "missing")}
    if isinstance(part, Rounding):
        return {"column": column, "bounds": part.bounds}
    cuts = [
        vars(cut)
        | {"test": _test_to_json(cut.test), "kind": "number" if cut.is_of_numbers else cut.kind}
        for cut in part.cuts
    ]
    return {"column": column, "cuts": cuts}


def _part_from_json(spec: Spec, stored: dict[str, Any], outcomes: Any) -> Part:
    if "regions" in stored:
        return Location.of(spec, *stored["regions"])
    name, kind, missing = (stored["column"][key] for key in ("name", "kind", "missing"))
    column = Column(name, kind, tuple(missing))
    if outcomes is None:
        return Rounding(column, msgspec.convert(stored["bounds"], tuple[float, float]))
    if any(cut["kind"] not in get_args(ColumnKind) for cut in stored["cuts"]):
        raise ValueError("no such kind of column")
    cuts = (Cut(**cut | {"test": _test_from_json(cut["test"])}) for cut in stored["cuts"])
    return Partition(column, tuple(cuts), outcomes.astype(np.int64))


def _test_to_json(test: Axis | Condition) -> Any:
    """An axis keeps the fields that place rows, which a saved chart's does not."""
    if isinstance(test, Condition):
        return test
    kinds = {each: name for name, each in AXES.items()}
    base = next(each for each in type(test).__mro__ if each in kinds)
    return {kinds[base]: {each.name: getattr(test, each.name) for each in fields(base)}}


def _test_from_json(stored: Any) -> Axis | Condition:
    if isinstance(stored, list):
        return Condition(*TypeAdapter(Conditions).validate_python([stored])[0])
    ((kind, given),) = stored.items()
    # msgspec cannot choose between a date and a time.
    spans = tuple(tuple(map(as_moment, span)) for span in given.pop("spans", ()))
    axis = msgspec.convert(given, AXES[kind])
    changes: dict[str, Any] = {"spans": spans} if spans else {}
    return replace(axis, **changes)
