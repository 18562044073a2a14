from contextlib import closing

import pytest

from tasks.reading.database import Connection


@pytest.fixture(scope="package", autouse=True)
def _one_database():
    """An open connection spares each test the start of DuckDB."""
    with closing(Connection()):
        yield


@pytest.fixture
def write(tmp_path):
    def write(content, name="rows.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def column(write):
    """A file whose column x holds some cells."""

    def column(*cells, separator=";"):
        rows = "".join(f'{i}{separator}"{cell}"\n' for i, cell in enumerate(cells))
        return write(f"id{separator}x\n{rows}")

    return column
