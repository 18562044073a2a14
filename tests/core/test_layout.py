"""Where code may live, and what it may import. docs/design.md gives the reasons."""

import ast
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest

from tasks.grid.axis import Axis
from tasks.statistics.statistic import Statistic

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ("fedvis_app", "strategies", "tasks")

CONTENTS = {
    "tasks": {
        "modules": {"arrays", "errors", "pipeline", "registry", "spec_checks"},
        "folders": {
            "analyses",
            "regression",
            *("spec", "reading", "grid", "discovery", "binning", "statistics", "sums"),
            *("regressors", "linked", "privacy", "pooling", "publish", "charts", "page"),
            "formula",
        },
    },
    "fedvis_app": {
        "modules": {
            *("__main__", "api", "client_app", "express", "package_names", "server_app"),
            "synthetic",
        },
        "folders": {
            *("cli", "coordinator", "demo", "engines", "federation", "flower", "results", "site"),
            "requester",
        },
    },
}

ROLES = [f"fedvis_app.{folder}" for folder in ("coordinator", "site", "results")]
ABOVE_THE_ROLES = [f"fedvis_app.{name}" for name in ("api", "cli", "demo", "engines", "requester")]
FORBIDDEN = {
    "tasks": ["fedvis_app", "strategies", "flwr", "tenseal", "cryptography"],
    "strategies": ["fedvis_app", "tasks", "plotly", "duckdb"],
    "fedvis_app.federation": [*ABOVE_THE_ROLES, *ROLES, "fedvis_app.flower", "flwr"],
    "fedvis_app.flower": [*ABOVE_THE_ROLES, *ROLES, "strategies"],
    "fedvis_app.site": [*ABOVE_THE_ROLES, "fedvis_app.coordinator"],
    # The coordinator has no code that holds a site's key or reads its rows.
    "fedvis_app.coordinator": [
        *ABOVE_THE_ROLES,
        *("fedvis_app.site", "fedvis_app.results", "fedvis_app.client_app"),
        *("strategies.session", "tasks.reading", "tasks.pipeline"),
    ],
}

PUBLIC_FLOWER = {"flwr.app", "flwr.clientapp", "flwr.serverapp", "flwr.serverapp.strategy"}

# Each interface, and the one package that may tell its implementations apart.
INTERFACES = {"tasks.grid.axes": Axis, "tasks.statistics": Statistic}


def parsed(*folders):
    files = sorted(path for folder in folders for path in (CHECKOUT / folder).rglob("*.py"))
    assert files
    return {path.relative_to(CHECKOUT): ast.parse(path.read_bytes()) for path in files}


def imports(tree):
    """Dotted names in full, so that `from a import b` gives `a.b`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape these checks"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")


def is_public(name):
    module, _, attribute = name.rpartition(".")
    return module in PUBLIC_FLOWER and attribute in import_module(module).__all__


def repeated(named):
    places = defaultdict(list)
    for name, path in named:
        places[name].append(str(path))
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def subclass_names(base):
    return {name for sub in base.__subclasses__() for name in (sub.__name__, *subclass_names(sub))}


def classes_tested_for(tree):
    """The names in `isinstance`, `issubclass`, `case Name()` and comparisons with `type(x)`."""

    def calls(node, *functions):
        return isinstance(node, ast.Call) and getattr(node.func, "id", None) in functions

    tested, original = [], {}
    for node in ast.walk(tree):
        if calls(node, "isinstance", "issubclass"):
            tested += node.args[1:]
        elif isinstance(node, ast.MatchClass):
            tested.append(node.cls)
        elif isinstance(node, ast.Compare) and calls(node.left, "type"):
            tested += node.comparators
        elif isinstance(node, ast.alias):
            original[node.asname] = node.name
    parts = [part for node in tested for part in ast.walk(node)]
    names = {getattr(part, "id", None) or getattr(part, "attr", None) for part in parts} - {None}
    return {original.get(name, name) for name in names}


@pytest.mark.parametrize("package", CONTENTS)
def test_a_package_holds_its_stages_or_roles_and_little_else(package):
    paths = [path.relative_to(package) for path in parsed(package)]
    modules = {path.stem for path in paths if len(path.parts) == 1} - {"__init__"}
    folders = {path.parts[0] for path in paths if len(path.parts) > 1}
    assert {"modules": modules, "folders": folders} == CONTENTS[package]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_go_one_way(package):
    wrong = [
        f"{path} imports {name}"
        for path, tree in parsed(package.replace(".", "/")).items()
        for name in imports(tree)
        if any(is_within(name, other) for other in FORBIDDEN[package])
    ]
    assert wrong == []


def test_flowers_internals_are_used_in_one_package():
    users = {
        path.parent
        for path, tree in parsed(*PACKAGES, "scripts").items()
        if any(is_within(name, "flwr") and not is_public(name) for name in imports(tree))
    }
    assert users == {Path("fedvis_app/flower")}


@pytest.mark.parametrize("package", INTERFACES)
def test_nothing_else_tests_for_a_kind_of_axis_or_statistic(package):
    folder = Path(*package.split("."))
    for path in parsed(folder):
        import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    kinds = subclass_names(INTERFACES[package])
    assert len(kinds) >= 4
    wrong = [
        f"{path} tests for {kind}"
        for path, tree in parsed(*PACKAGES, "scripts").items()
        if not path.is_relative_to(folder)
        for kind in classes_tested_for(tree) & kinds
    ]
    assert wrong == []


@pytest.mark.parametrize(
    "code",
    [
        "isinstance(axis, Labels | Bins)",
        "issubclass(kind, (axes.Bins, int))",
        "type(axis) is Bins",
        "match axis:\n case Bins(): pass",
        "from tasks.grid.axes import Bins as Numeric; isinstance(axis, Numeric)",
    ],
)
def test_each_way_to_test_for_a_class_is_found(code):
    assert "Bins" in classes_tested_for(ast.parse(code))


def test_no_two_modules_have_one_name():
    paths = [path.parent if path.stem == "__init__" else path for path in parsed(*PACKAGES)]
    modules = [path for path in paths if path.stem != "__main__"]
    assert repeated((path.stem, path) for path in modules) == {}


def test_no_two_classes_have_one_name():
    classes = [
        (node.name, path)
        for path, tree in parsed(*PACKAGES).items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    ]
    assert repeated(classes) == {}
