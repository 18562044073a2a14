"""`fedvis columns`: what can be asked, of files or of a federation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fedvis_app.engines.sources import name_sources, read_settings
from fedvis_app.requester.allowed import Offer, offers
from fedvis_app.requester.requesters import Requester
from tasks.reading.column_kinds import column_kinds


def describe_files(paths: list[Path], read: list[str]) -> str:
    sources = name_sources(paths, None, None, read_settings(read))
    return "\n".join(
        f"{source.data}\n{_table(list(column_kinds(source).items()))}"
        for source in sources.values()
    )


def describe_federation(requester: Requester) -> str:
    found, silent = offers(requester)
    lines = [
        f"{offer.dataset or 'the data set'}, at {', '.join(offer.sites)}{_noise(offer)}\n"
        + _table([(name, "; ".join(_uses(offer, name))) for name in offer.columns])
        for offer in found
    ]
    lines += [f"Not counted: {site} is {why}" for site, why in silent.items()]
    return "\n".join(lines) or "No site has a data set yet."


def _noise(offer: Offer) -> str:
    strict = [site for site, allowed in offer.sites.items() if allowed.needs_noise]
    return f"; only with [privacy] at {', '.join(strict)}" if strict else ""


def _uses(offer: Offer, column: str) -> Iterator[str]:
    if everywhere := offer.columns[column]:
        yield ", ".join(everywhere)
    for role, sites in offer.roles(column).items():
        if role not in everywhere:
            yield f"{role} only at {', '.join(sites)}"
    for site, allowed in offer.sites.items():
        if step := allowed.finest.get(column):
            yield f"finest {step if isinstance(step, str) else f'{step:g}'} at {site}"


def _table(rows: Sequence[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "\n".join(f"  {name:{width}}  {text}" for name, text in rows) or "  no column"
