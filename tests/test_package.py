"""The shape of the package: its imports, its stubs and its docstrings."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import csim
from csim import _core
from csim.diagnostics.report import Goodness
from csim.estimators.explanation import Explanation

PACKAGE = Path(csim.__path__[0])
# As in docs/architecture.md.
LAYERS = """
    plot dask persistence diagnostics
    estimators comparison tuning features similarities targets linear inputs
    storage sparse_blocks converting blocks runtime parameters limits extras printing _core
""".split()  # noqa: SIM905


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "csim":
            folder = PACKAGE.parent.joinpath(*node.module.split("."))
            yield from (
                f"{node.module}.{each.name}" if folder.is_dir() else node.module
                for each in node.names
            )


def test_imports_run_one_way():
    graph = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports_of(path))
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
    }
    TopologicalSorter(graph).prepare()
    upward = [
        (module, used)
        for module, all_used in graph.items()
        for used in all_used
        if LAYERS.index(used.split(".")[1]) < LAYERS.index(module.split(".")[1])
    ]
    assert upward == []


def test_the_stubs_name_all_that_the_core_has():
    body = ast.parse((PACKAGE / "_core.pyi").read_text("utf-8")).body
    stubs = {
        getattr(node, "name", None) or node.target.id for node in body if not hasattr(node, "names")
    }
    public = [{name for name in names if name[0] != "_"} for names in (stubs, vars(_core))]
    assert public[0] == public[1]


def public_callables():
    found = [getattr(m, name) for m in (csim, csim.plot, csim.dask) for name in m.__all__]
    found = [*filter(callable, found)]
    for owner in [*filter(inspect.isclass, found), Goodness, Explanation]:
        for name in dir(owner):
            method = inspect.unwrap(inspect.getattr_static(owner, name))
            is_ours = inspect.isfunction(method) and method.__module__.startswith("csim")
            found += [method] * (is_ours and name[0] != "_")
    return list(dict.fromkeys(found))


@pytest.mark.parametrize("subject", public_callables(), ids=lambda each: each.__qualname__)
def test_every_public_name_is_documented(subject):
    sections, signature = (
        NumpyDocString(inspect.cleandoc(subject.__doc__)),
        inspect.signature(subject),
    )
    assert sections["Summary"]
    documented = [
        name.strip(" *") for each in sections["Parameters"] for name in each.name.split(",")
    ]
    assert sorted(documented) == sorted(signature.parameters.keys() - {"self"})
    if inspect.isfunction(subject) and signature.return_annotation is not None:
        assert sections["Returns"]
    for each in sections["Attributes"]:
        assert all(name.strip().isidentifier() for name in each.name.split(","))
