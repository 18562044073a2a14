"""A site's work, written as a generator that yields its own vector and gets back the pooled sum.

Every site runs the same program, so whatever decides the next `Ask` (its length, what each
position means, whether there is one) must follow from the spec and earlier sums alone, and come
out the same on every processor.
"""

import hashlib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar, cast

import numpy as np

from tasks.arrays import Ints

T = TypeVar("T")

SUM_LIMIT = 2**39  # every pooled value must be smaller than this in magnitude


@dataclass(frozen=True)
class Ask:
    """A request for the sum, over all sites, of `compute()`: `length` integers."""

    length: int
    compute: Callable[[], Ints]
    follows_data: bool = False  # the length depends on pooled data, so it travels padded
    fixed_part: int = 0  # of such a length, what follows from the spec and so needs no padding


Program = Generator[Ask, Ints, T]


@dataclass(frozen=True)
class Progress:
    """How far a chart's training has come; `error` estimates its pooled relative error."""

    chart: str
    round: int
    rounds: int
    error: float


class Peers(Protocol):
    """What a program may know of the federation it runs in."""

    @property
    def sites(self) -> int: ...

    @property
    def secret(self) -> bytes:
        """Fresh for each run, the same at every site, unknown to the coordinator."""

    def share_of_zero(self, length: int, modulus: int) -> Ints:
        """Random residues whose sum over all sites is zero. Call it only inside `compute`."""

    def report(self, progress: Progress) -> None: ...


def summed(own: Ints) -> Program[Ints]:
    """The shortest program: one sum."""
    return (yield Ask(len(own), lambda: own))


def all_have(content: bytes, peers: Peers) -> Program[bool]:
    """Whether every site has these same bytes."""
    digest = np.frombuffer(hashlib.sha256(peers.secret + content).digest(), "<u4").astype(np.int64)
    return bool(((yield from summed(digest)) == peers.sites * digest).all())


def together(programs: Sequence[Program[T]]) -> Program[list[T]]:
    """Run programs side by side, so that they share their exchanges."""
    results: dict[int, T] = {}
    answers: dict[int, Ints | None] = dict.fromkeys(range(len(programs)))
    while True:
        asks: dict[int, Ask] = {}
        for index in list(answers):
            try:
                asks[index] = programs[index].send(cast(Ints, answers.pop(index)))
            except StopIteration as stop:
                results[index] = stop.value
        if not asks:
            return [results[index] for index in range(len(programs))]
        ends = np.cumsum([ask.length for ask in asks.values()])
        padded = any(ask.follows_data for ask in asks.values())
        fixed = sum(ask.fixed_part if ask.follows_data else ask.length for ask in asks.values())
        pooled = yield Ask(int(ends[-1]), partial(_joined, list(asks.values())), padded, fixed)
        answers = dict(zip(asks, np.split(pooled, ends[:-1]), strict=True))
        del pooled  # so that it is not held through the next exchange


def _joined(asks: Sequence[Ask]) -> Ints:
    return np.concatenate([ask.compute() for ask in asks])


def concealed(program: Program[T]) -> Program[T]:
    """Mark every step of a program as having a length that follows the data."""
    try:
        ask = next(program)
        while True:
            ask = program.send((yield replace(ask, follows_data=True, fixed_part=0)))
    except StopIteration as stop:
        return cast(T, stop.value)


@dataclass(frozen=True)
class _Lone:
    secret: bytes
    report: Callable[[Progress], None]
    sites: int = 1

    def share_of_zero(self, length: int, modulus: int) -> Ints:
        return np.zeros(length, np.int64)


def alone(
    make_program: Callable[[Peers], Program[T]], secret: bytes, report: Callable[[Progress], None]
) -> T:
    """Run a program as a federation of one, with no exchange."""
    program = make_program(cast(Peers, _Lone(secret, report)))
    try:
        ask = next(program)
        while True:
            ask = program.send(ask.compute())
    except StopIteration as stop:
        return cast(T, stop.value)
