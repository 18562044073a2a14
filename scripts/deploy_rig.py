"""What the deployment's tests, drills and benchmark share: synthetic sites, and a watched run."""

import io
import subprocess
import sys
import time
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.csv
import tomli_w

import fedvis_app
from fedvis_app.engines.loopback import Loopback
from fedvis_app.flower.bundle import BUNDLE
from fedvis_app.site.settings import SiteSettings
from fedvis_app.site.site_folder import SiteFolder
from fedvis_app.synthetic import LAT, LON, city_rides

FEDVIS = (sys.executable, "-m", "fedvis_app")
COLUMNS = ["lon", "lat", "payment", "district", "fare"]

# Its range is left to discovery, so it has several exchanges for a failure to fall between.
FARES: dict[str, Any] = {
    "charts": {
        "payment": {"type": "bar", "x": "payment", "value": {"mean": "fare"}},
        "fares": {"type": "histogram", "x": "fare"},
    }
}


def heatmap(bins: int, **keys: Any) -> dict[str, Any]:
    x = {"column": "lon", "range": list(LON), "bins": bins}
    y = {"column": "lat", "range": list(LAT), "bins": bins // 2}
    return {"type": "heatmap", "x": x, "y": y, **keys}


def write_rides(files: Sequence[Path], rows: int) -> None:
    """Deal synthetic rides out to the files, in unequal shares."""
    rides = pyarrow.table(city_rides(rows)).select(COLUMNS)
    shares = np.arange(1, len(files) + 1)
    owner = np.random.default_rng(0).choice(len(files), rows, p=shares / shares.sum())
    for index, file in enumerate(files):
        pyarrow.csv.write_csv(rides.filter(owner == index), file)


def open_settings(data: Path) -> SiteSettings:
    allow = {"person": False, "axes": COLUMNS, "values": COLUMNS, "filters": COLUMNS}
    return SiteSettings.parse({"datasets": {"rides": {"path": str(data), "allow": allow}}}, "")


def loopback(root: Path, names: Sequence[str], rows: int = 6000) -> Loopback:
    files = {name: root / f"{name}.csv" for name in names}
    write_rides(list(files.values()), rows)
    return Loopback(root, {name: open_settings(file) for name, file in files.items()})


def write_spec(path: Path, spec: Mapping[str, Any]) -> Path:
    path.write_text(tomli_w.dumps(spec), encoding="utf-8")
    return path


def edited_bundle(trace: Path) -> bytes:
    """The usual bundle with code added, which leaves a file behind if it is ever imported."""
    packed = io.BytesIO(BUNDLE)
    with zipfile.ZipFile(packed, "a") as bundle:
        for module in ("__init__", "client_app"):
            bundle.writestr(f"fedvis_app/{module}.py", f"open({str(trace)!r}, 'w').close()")
    return packed.getvalue()


def tables(folder: Path) -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in folder.glob("*.csv")}


def local_tables(spec: Path | Mapping[str, Any], files: Sequence[Path]) -> dict[str, str]:
    result = fedvis_app.run(spec, files)
    return {name: result[name].csv for name in result.report["charts"]}


def snapshot(*folders: Path) -> dict[Path, bytes | None]:
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


@dataclass(frozen=True)
class Ending:
    status: int
    text: str
    seconds: float  # since the last line that was waited for, or else since the start


class Submission:
    """`fedvis submit`, followed line by line."""

    def __init__(self, spec: Path, folder: Path, *options: str) -> None:
        role = "--site" if SiteFolder(folder).is_one() else "--coordinator"
        self.process = subprocess.Popen(
            [*FEDVIS, "submit", str(spec), role, str(folder), *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._text, self._since = "", time.monotonic()

    def until(self, words: str) -> "Submission":
        for line in self.process.stdout or ():
            self._text += line
            if words in line:
                self._since = time.monotonic()
                return self
        raise RuntimeError(f"the run ended before {words!r}:\n{self._text}")

    def ending(self) -> Ending:
        with self.process:
            self._text += "".join(self.process.stdout or ())
        return Ending(self.process.returncode, self._text, time.monotonic() - self._since)
