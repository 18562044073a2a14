"""Which package may import which."""

import ast
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("tasks", {"fedvis_app", "strategies", "flwr", "tenseal", "cryptography"}),
        ("strategies", {"fedvis_app", "tasks", "plotly", "duckdb"}),
    ],
)
def test_the_lower_packages_stand_alone(package, forbidden):
    imported = set()
    for path in (Path(__file__).parents[2] / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert "numpy" in imported
    assert not imported & forbidden
