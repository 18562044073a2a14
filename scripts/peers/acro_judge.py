"""For `scripts.output_check`, in ACRO's own environment. Exits with 1 if a shown cell fails."""

import json
import logging
import sys
from collections import Counter
from pathlib import Path

import acro
import pandas as pd

# Our thresholds: three people, and no one over 90%. We have no p% rule, and show a sum of zeros.
OURS = {"safe_threshold": 3, "safe_nk_n": 1, "safe_nk_k": 0.9, "safe_pratio_p": 0}
OURS |= {"zeros_are_disclosive": False}

logging.disable(logging.WARNING)
tables = json.loads(Path(sys.argv[1]).read_text())
counts: Counter[str] = Counter({"tables": len(tables), "flags on shown cells": 0})
for table in tables:
    people = pd.DataFrame(table["people"], columns=["x", "y", "value"])
    checker = acro.ACRO()
    checker.sdc_checks = acro.sdcchecks.SDCChecks(checker.config | OURS)
    values = {} if table["how"] == "count" else {"values": people.value, "aggfunc": table["how"]}
    crossed = checker.crosstab(people.x, people.y, **values)
    shown = set(map(tuple, table["shown"]))
    counts["shown cells"] += len(shown)
    for rule, cells in checker.results.get_index(0).sdc["cells"].items():
        named = {(crossed.index[row], crossed.columns[column]) for row, column in cells}
        counts["flags"] += len(named)
        for cell in named & shown:
            counts["flags on shown cells"] += 1
            print("flagged:", table["name"], cell, rule)
print(dict(counts))
sys.exit(bool(counts["flags on shown cells"]))
