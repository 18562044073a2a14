"""Digests of what sites send, with every source of chance fixed. As a script, it saves them."""

import hashlib
import json
import math
import os
import secrets
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import pandas as pd

import fedvis_app
from strategies import ckks
from strategies.messages import PROTOCOL, Total, start_for
from strategies.roster import Identity, Roster
from strategies.session import Session
from tasks.privacy.differential.noise import Noise

FILE = Path(__file__).with_name(f"protocol-{PROTOCOL}.json")

WARD = {"column": "ward", "categories": ["A", "B", "C"]}
AGE = {"column": "age", "range": [0, 100], "bins": 10}
WEEK = {"column": "time", "unit": "week", "range": ["2024-01-01", "2024-03-31"]}
LON = {"column": "lon", "range": [13, 14], "bins": 1024}
LAT = {"column": "lat", "range": [52, 53], "bins": 1024}
OLD = {"share": [["age", ">=", 65]]}
COST = {"mean": "cost", "bounds": [0, 200]}

CHARTS = {
    "count": {"type": "heatmap", "x": WARD, "y": AGE, "where": [["cost", ">", 5]]},
    "sum": {"type": "line", "x": WEEK, "value": {"sum": "cost"}},
    "share": {"type": "bar", "x": {"column": "time", "part": "hour"}, "value": OLD},
    "found labels": {"type": "bar", "x": "ward"},
    "found range": {"type": "histogram", "x": "cost"},
    "found log range": {"type": "histogram", "x": {"column": "cost", "log": True}},
    "found days": {"type": "bar", "x": {"column": "time", "part": "weekday"}, "per": "day"},
    "found map": {"type": "heatmap", "x": "lon", "y": "lat"},
    "box": {"type": "box", "x": WARD, "y": "age"},
    "refined": {"type": "heatmap", "x": LON, "y": LAT},
    "field": {"type": "heatmap", "x": LON | {"bins": 64}, "y": LAT, "model": "field"},
    # Later rounds are floating point, which differs between processors.
    "paper": {"type": "bar", "x": AGE, "model": "paper", "rounds": 1},
}
NOISY = {
    "count": {"type": "bar", "x": WARD},
    "mean": {"type": "bar", "x": WARD, "value": COST},
    "share": {"type": "bar", "x": WARD, "value": OLD},
}
SPECS = {name: {"charts": {"it": chart}} for name, chart in CHARTS.items()}
SPECS["noisy"] = {"privacy": {"epsilon": 1}, "charts": NOISY}


def sites():
    random = np.random.RandomState(0)  # the one generator whose numbers never change
    rows = pd.DataFrame(
        {
            "ward": random.choice(["A", "B", "C", "c "], 900),
            "age": random.randint(0, 100, 900),
            "cost": random.randint(1, 130, 900) ** 2 / 100,
            "time": np.datetime64("2024-01-03T00:00") + random.randint(0, 120_000, 900),
            "lon": 13 + random.randint(0, 10_000, 900) / 10_000,
            "lat": 52 + random.randint(0, 10_000, 900) / 10_000,
        }
    )
    return [rows[site::3] for site in range(3)]


def digest(*parts):
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:16]


def vectors(spec):
    """A digest of each vector that a site sums, before it is masked. Noise is its own scale."""
    sent, contribute = [], Session.contribute

    def recording(session, values, *, conceal_length, fixed_part):
        sent.append(digest(values.astype("<i8").tobytes(), conceal_length, fixed_part))
        return contribute(session, values, conceal_length=conceal_length, fixed_part=fixed_part)

    with (
        patch.object(Session, "contribute", recording),
        patch.object(Session, "shared_secret", bytes(32)),
        patch.object(Session, "share_of_zero", lambda _, length, modulus: np.zeros(length, int)),
        patch.object(Noise, "share", lambda noise, length: np.full(length, math.ceil(noise.scale))),
        patch.object(secrets, "randbelow", lambda limit: 7),
        patch.object(secrets, "token_bytes", lambda length: b"\x07" * length),
    ):
        fedvis_app.run(spec, sites())
    return [digest(sent[start : start + 3]) for start in range(0, len(sent), 3)]


def messages():
    """A digest of each message of two sums, with CKKS, whose noise cannot be seeded, left out."""
    identities = [Identity(name, name.encode() * 32) for name in "abc"]
    roster = Roster(tuple(identity.member for identity in identities))
    with (
        patch.object(os, "urandom", lambda length: b"\x07" * length),
        patch.object(ckks.Cipher, "load", lambda _: ckks.Cipher(None)),
        patch.object(
            ckks.Cipher, "save", lambda _, with_key: b"secret" if with_key else b"keyless"
        ),
        patch.object(ckks.Cipher, "encrypt", lambda _, values: [values.astype("<i8").tobytes()]),
        patch.object(
            ckks.Cipher, "decrypt", lambda _, terms: sum(np.frombuffer(t, "<i8") for t in terms)
        ),
    ):
        greeted = [Session.greet(each, roster, "spec", {"min_count": 3}) for each in identities]
        sessions, welcomes = zip(*greeted, strict=True)
        sent = [digest(welcomes), digest(ckks.DEGREE, ckks.MODULI, ckks.SCALE)]
        for name, session in zip(roster.names, sessions, strict=True):
            session.start(start_for(name, welcomes))
        for conceal in (False, True):
            terms = [each.contribute(np.arange(5), conceal_length=conceal) for each in sessions]
            total = Total([term.ciphertexts[0] for term in terms], terms[0].sealed_seeds)
            opened = [session.open(total).tolist() for session in sessions]
            sent.append(digest(terms, total, opened, sessions[0].shared_secret))
    return sent


if __name__ == "__main__":
    golden = {name: vectors(spec) for name, spec in SPECS.items()} | {"messages": messages()}
    with FILE.open("x") as file:  # never over an existing protocol's
        print(json.dumps(golden, indent=1), file=file)
