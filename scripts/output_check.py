"""Has ACRO, an outside output checker, judge the cells that fedvis shows on five clinical files.

    python -m scripts.output_check DATA_FOLDER PYTHON_WITH_ACRO

Each table is a chart of its own: counts, sums and means by every two of a file's columns.
"""

import json
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

import fedvis_app

# By file: the site, the person, the columns to cross, and those to add up.
STUDIES = {
    "heart_disease_4_hospitals": ("hospital", None, ["band", "cp", "thal"], ["chol", "oldpeak"]),
    "indomethacin_trial": ("site", "id", ["band", "risk", "outcome"], ["age", "bleed"]),
    "pregnancy_trial": ("Clinic", "PID", ["band", "Group", "BMI"], ["Birthweight"]),
    "lung_survival": ("inst", None, ["band", "ph.ecog", "ph.karno"], ["wt.loss", "time"]),
    "cgd_visits": ("center", "id", ["band", "treat", "sex"], ["weight", "status"]),
}


def judged_tables(data: Path) -> list[dict[str, Any]]:
    tables = []
    for file, (site, person, crossed, summed) in STUDIES.items():
        rows = pd.read_parquet(data / f"{file}.parquet")
        rows["band"] = rows["Age" if "Age" in rows else "age"] // 5 * 5
        labels = {
            f"by {name}": "is " + rows[name].dropna().astype(str) for name in (site, *crossed)
        }
        rows = rows.assign(**labels, who=rows[person] if person else rows.index)
        for x, y in combinations(labels, 2):
            for how, column in [
                ("count", None),
                *((s, c) for c in summed for s in ("sum", "mean")),
            ]:
                chart = {
                    "type": "heatmap",
                    "x": x,
                    "y": y,
                    "value": {how: column} if column else how,
                }
                spec = {"charts": {"it": chart}} | ({"person": person} if person else {})
                shown = fedvis_app.run(spec, data=rows, split_by=site)["it"].table
                used = rows.assign(value=rows[column] if column else 1).dropna(subset="value")
                people = used.groupby([x, y, "who"]).value.sum().abs().reset_index()
                tables.append(
                    {
                        "name": f"{file}: {how} {column or ''} {x} {y}",
                        "how": how,
                        "people": people[[x, y, "value"]].to_numpy().tolist(),
                        "shown": list(zip(shown["x"].tolist(), shown["y"].tolist(), strict=True)),
                    }
                )
    return tables


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "tables.json")
        listing.write_text(json.dumps(judged_tables(Path(sys.argv[1]))))
        judge = Path(__file__).absolute().with_name("peers") / "acro_judge.py"
        sys.exit(subprocess.run([sys.argv[2], judge, listing], cwd=scratch, check=False).returncode)
