"""A question to a site that starts no run, and its answer, which follows from no row."""

from typing import Literal

from msgspec import Struct

from strategies.signed import Signed

Standing = Literal["waiting", "approved", "declined", "not seen", "needs no approval"]


class Inquiry(Struct, tag=True, frozen=True):
    dataset: str | None = None  # as a spec names it: the one that the consent is about
    specs: list[str] = []  # by the names under which they are approved


class Allowed(Struct, frozen=True):
    """What a site's policy lets specs do with one data set."""

    columns: dict[str, list[str]]  # the roles of each: axis, value, filter, person
    finest: dict[str, float | str]
    needs_noise: bool


class Statement(Struct, tag=True, frozen=True):
    datasets: dict[str, Allowed]
    specs: dict[str, Standing]
    consent: Signed | None  # to charts with and without this site, or its absence
