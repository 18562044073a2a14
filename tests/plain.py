"""Drives site programs with a plain sum, to test `tasks` apart from Flower and encryption."""

import os

import numpy as np

from tasks.sums.program import SUM_LIMIT


class PlainPeers:
    def __init__(self, sites, secret):
        self.sites, self.secret, self.progress = sites, secret, []

    def share_of_zero(self, length, modulus):
        return np.zeros(length, np.int64)

    def report(self, progress):
        self.progress.append(progress)


def run_plain(make_program, sites, sums=None):
    """Each site's result of `make_program(site, peers)`. Appends every pooled sum to `sums`."""
    secret = os.urandom(32)
    programs = [make_program(site, PlainPeers(len(sites), secret)) for site in sites]
    pooled = None
    while True:
        asks, results = [], []
        for program in programs:
            try:
                asks.append(program.send(pooled))
            except StopIteration as stop:
                results.append(stop.value)
        if results:
            assert not asks, "the sites disagree on when to stop"
            return results
        vectors = [ask.compute() for ask in asks]
        assert {(v.shape, v.dtype.name) for v in vectors} == {((asks[0].length,), "int64")}
        pooled = np.sum(vectors, axis=0)
        assert np.abs(pooled).max(initial=0) < SUM_LIMIT
        if sums is not None:
            sums.append(pooled)
