"""From what a user names as sites to a source for each."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tasks.errors import SpecError, suggest
from tasks.reading import ReadOptions, Source, split

Sites = Sequence[Any] | Mapping[str, Any]


def name_sources(
    sites: Sites | None, data: Any, split_by: str | None, read: Mapping[str, Any]
) -> dict[str, Source]:
    if (sites is None) == (data is None) or (data is None) != (split_by is None):
        raise SpecError(
            "name the sites one by one (--site, or sites=), or one table and the column that "
            "tells its sites apart (--data with --split-by, or data= with split_by=)."
        )
    if sites is None:
        return split(Source(_as_data(data), _options(read, "", [])), str(split_by))
    if isinstance(sites, str) or not isinstance(sites, Sequence | Mapping):
        raise SpecError("sites is a list, with a path or a data frame for each site.")
    named = sites if isinstance(sites, Mapping) else dict(zip(_names(sites), sites, strict=True))
    names = list(map(str, named))
    return {
        name: site
        if isinstance(site, Source)
        else Source(_as_data(site), _options(read, name, names))
        for name, site in zip(names, named.values(), strict=True)
    }


def of_study(names: Sequence[str] | None, sources: dict[str, Source]) -> dict[str, Source]:
    """Those that a spec's `sites` names. As many under other names stand in for them."""
    if names is None or len(names) == len(sources):
        return sources
    for name in names:
        if name not in sources:
            raise SpecError(f"sites: no data is given for {name!r}. {suggest(name, sources)}")
    return {name: source for name, source in sources.items() if name in names}


def _as_data(site: Any) -> Any:
    return Path(site).expanduser() if isinstance(site, str | os.PathLike) else site


def _names(sites: Sequence[Any]) -> list[str]:
    """The part of each path that tells it from the others, or else numbers."""
    if all(isinstance(site, str | os.PathLike) for site in sites):
        paths = [Path(site).absolute() for site in sites]
        for names in (
            [path.name.partition(".")[0] for path in paths],
            [path.parent.name for path in paths],
            [path.name for path in paths],
        ):
            if all(names) and len(set(names)) == len(names):
                return names
    return [f"site-{number:0{len(str(len(sites)))}}" for number in range(1, len(sites) + 1)]


def _options(read: Mapping[str, Any], site: str, sites: list[str]) -> ReadOptions:
    """Settings hold for every site, except those in a table under one site's name."""
    keys = [name.replace("_", "-") for name in ReadOptions.model_fields]
    shared: dict[str, Any] = {}
    for key, value in read.items():
        if key.replace("_", "-") in keys:
            shared[key] = value
        elif key not in sites or not isinstance(value, Mapping):
            known = sites if isinstance(value, Mapping) and sites else keys
            raise SpecError(f"read: unknown setting or site {key!r}. {suggest(key, known)}")
    own = read.get(site, {}) if site not in shared else {}
    return ReadOptions.parse({**shared, **own}, "read")


def read_settings(pairs: list[str]) -> dict[str, Any]:
    """`a.columns.age=Alter` as `{"a": {"columns": {"age": "Alter"}}}`."""
    settings: dict[str, Any] = {}
    for pair in pairs:
        dotted, equals, value = pair.partition("=")
        scope, mapping, column = dotted.partition("columns.")  # a column's name may hold dots
        *outer, key = [*scope.split(".")[:-1], "columns", column] if mapping else dotted.split(".")
        table = settings
        for name in outer:
            table = table.setdefault(name, {}) if isinstance(table, dict) else table
        if not equals or not isinstance(table, dict):
            raise SpecError(f"--read {pair}: write KEY=VALUE, as in --read encoding=cp1252.")
        table[key] = value
    return settings
