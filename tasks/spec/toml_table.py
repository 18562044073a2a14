"""What every table of a spec or a settings file shares: strict keys and readable errors."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tasks.errors import SpecError, suggest


def _dashed(name: str) -> str:
    return name.replace("_", "-")


class TomlTable(BaseModel):
    """A TOML table. Keys are written with dashes; from Python, underscores do too."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=_dashed,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [_dashed(name) for name in cls.model_fields]
            for key in map(str, given):
                if _dashed(key) not in known:
                    raise ValueError(f"unknown key {key!r}. {suggest(key, known)}")
        return given

    @classmethod
    def parse(cls, given: Mapping[str, Any], where: str, folder: Path | None = None) -> Self:
        """Check a mapping; `where` names it in the error.

        Files that it names are read from `folder`. With none, it may name no file.
        """
        try:
            return cls.model_validate(given, context={"folder": folder, "shapes": {}})
        except ValidationError as error:
            first = error.errors()[0]
            # A union adds the name of each type it tried to the location.
            place = ".".join(str(key) for key in first["loc"] if _was_written(key, given))
            message = first["msg"].removeprefix("Value error, ")
            if first["type"] == "less_than_equal":
                message = f"the limit is {first['ctx']['le']:,}. Ask for less."
            if first["type"] == "too_long":
                message = f"the limit is {first['ctx']['max_length']:,}. Remove some."
            if first["type"] == "missing":
                message = f"add the key {first['loc'][-1]!r}."
            raise SpecError(": ".join(filter(None, [where, place, message]))) from None

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_toml(path), str(path), path.parent)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without its cached properties, which the update may make wrong."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    def to_text(self, *, with_shapes: bool = True) -> str:
        """As JSON: how a spec travels, is hashed and is stored. See `RegionSet` on shapes."""
        context = {"with shapes": with_shapes, "written": set()}
        stated = self.model_dump(exclude_unset=True, context=context)
        return json.dumps(stated, default=lambda moment: moment.isoformat(), ensure_ascii=False)

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls.parse(json.loads(text), "the spec")


def _was_written(key: int | str, given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(
            _dashed(str(name)) == _dashed(str(key)) or _was_written(key, inner)
            for name, inner in given.items()
        )
    return isinstance(given, list | tuple) and any(_was_written(key, item) for item in given)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SpecError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SpecError(f"{path} is not valid TOML in UTF-8: {error}.") from None
