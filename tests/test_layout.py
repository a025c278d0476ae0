"""The table in docs/architecture.md defines which package may import which."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE_DIRECTORY = ROOT / "fairseq_syntax"
SOURCE_PATHS = [
    path
    for path in PACKAGE_DIRECTORY.rglob("*.py")
    if path.parent != PACKAGE_DIRECTORY or not path.stem.startswith("_")
]


def read_layer_indices():
    """Return the table row of each package, from 0 at the top."""
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    table = page.partition("| Package |")[2].partition("\n\n")[0]
    return {
        package: row_index
        for row_index, row in enumerate(table.splitlines()[2:])
        for package in re.findall(r"`(\w+)", row.split("|")[1])
    }


def get_package_name(path):
    return path.relative_to(PACKAGE_DIRECTORY).parts[0].removesuffix(".py")


def iter_imported_names(source):
    """Yield the dotted name of each import, including lazy ones and calls of `import_module`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names):
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Call(ast.Name("import_module"), [ast.Constant(name)]):
                yield name


def read_root_exports():
    """Return the defining package of each name that the package root imports."""
    imported_names = iter_imported_names((PACKAGE_DIRECTORY / "__init__.py").read_bytes())
    return {name.split(".")[-1]: name.split(".")[1] for name in imported_names}


def find_imported_packages(source):
    """Return our packages that `source` imports, directly or through the package root."""
    root_exports = read_root_exports()
    packages = set()
    for name in iter_imported_names(source):
        match name.split("."):
            case ["fairseq_syntax"]:
                packages.update(root_exports.values())
            case ["fairseq_syntax", child, *_] if child != "__version__":
                packages.add(root_exports.get(child, child))
    return packages


@pytest.fixture(scope="module")
def import_graph():
    graph = {get_package_name(path): set() for path in SOURCE_PATHS}
    for path in SOURCE_PATHS:
        package = get_package_name(path)
        graph[package] |= find_imported_packages(path.read_bytes()) - {package}
    return graph


def test_imports_point_down_the_table(import_graph):
    layer_indices = read_layer_indices()
    assert layer_indices.keys() == import_graph.keys()
    upward_imports = [
        (importer, imported)
        for importer, imported_packages in import_graph.items()
        for imported in imported_packages
        if layer_indices[imported] < layer_indices[importer]
    ]
    assert upward_imports == []


def test_packages_in_one_row_have_no_import_cycle(import_graph):
    try:
        TopologicalSorter(import_graph).prepare()
    except CycleError as error:
        pytest.fail(f"import cycle: {' <- '.join(error.args[1])}")


@pytest.mark.parametrize(
    "source",
    [
        "from fairseq_syntax import Translator",
        "lazy from fairseq_syntax import Converter",
        "import fairseq_syntax",
        "def load(): import fairseq_syntax.api.translator",
        "import_module('fairseq_syntax.api.translator')",
    ],
)
def test_indirect_imports_are_detected(source):
    assert "api" in find_imported_packages(source)


@pytest.mark.parametrize(
    ("library", "forbidden_importers"),
    [
        ("fairseq", {"search", "modules", "kernels", "syntax", "mongolian", "text", "io"}),
        ("torch", {"syntax", "tables", "mongolian", "text", "io"}),
        ("numba", read_layer_indices().keys() - {"kernels"}),
    ],
)
def test_heavy_libraries_stay_out_of_other_packages(library, forbidden_importers):
    importers = {
        get_package_name(path)
        for path in SOURCE_PATHS
        if any(name.split(".")[0] == library for name in iter_imported_names(path.read_bytes()))
    }
    assert importers
    assert importers.isdisjoint(forbidden_importers)


def test_each_test_directory_mirrors_a_package():
    other_directories = {"benchmarks", "examples", "scripts", "helpers"}
    directories = {path.parent.name for path in ROOT.glob("tests/*/__init__.py")}
    assert directories - other_directories <= read_layer_indices().keys()
