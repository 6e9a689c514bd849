"""The shape of the package: its imports, its stubs and its docstrings."""

import ast
import inspect
from dataclasses import is_dataclass
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString

import csim
from csim import _core
from csim.diagnostics.report import Goodness
from csim.estimators.explanation import Explanation
from tests.released.interface import is_hook

PACKAGE = Path(csim.__path__[0])
MODULES = {path: ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def is_private(name):
    return name[0] == "_" and name[-1] != "_" and name not in ("_core", "_replace", "_CFuncPtr")


def test_no_module_reads_the_private_names_of_another():
    found = []
    for path, tree in MODULES.items():
        nodes = list(ast.walk(tree))
        own = {each.name for each in nodes if isinstance(each, ast.FunctionDef)}
        own |= {each.id for each in nodes if isinstance(each, ast.Name)}
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                found += [(path.name, each.name) for each in node.names if is_private(each.name)]
            elif isinstance(node, ast.Attribute) and is_private(node.attr):
                is_inherited = ast.unparse(node.value) in ("self", "super()")
                found += [] if is_inherited or node.attr in own else [(path.name, node.attr)]
    assert found == []


def test_no_estimator_or_measure_is_a_dataclass():
    """Dask would hash one by its parameters, and take two different fits for the same."""
    assert [name for name in csim.__all__ if is_dataclass(getattr(csim, name))] == []


def test_the_stubs_name_all_that_the_core_has():
    body = ast.parse((PACKAGE / "_core.pyi").read_text("utf-8")).body
    stubs = {
        getattr(node, "name", None) or node.target.id
        for node in body
        if not hasattr(node, "names")
        and "TypeAlias" not in ast.unparse(node)
        and not getattr(node, "decorator_list", [])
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
            found += [method] * (is_ours and name[0] != "_" and not is_hook(owner, name))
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
