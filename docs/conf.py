"""Sphinx's settings. `make docs` builds the site."""

import inspect
from typing import Any

import csim

project = "csim"
release = csim.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "csim"
html_show_copyright = False
myst_heading_anchors = 3
# The docstrings put code between single backticks, and their types are plain words.
default_role = "literal"
autodoc_typehints = "none"
# As variables, they would lose their last underscores, and could not share an entry.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False


def _public_names() -> dict[str, list[str]]:
    """Return the names that each page of the reference is to have."""
    objects = {name: getattr(csim, name) for name in csim.__all__}
    classes = {name: each for name, each in objects.items() if inspect.isclass(each)}
    measures = [name for name, each in classes.items() if issubclass(each, csim.Measure)]
    estimators = [name for name, each in classes.items() if hasattr(each, "fit")]
    others = [name for name, each in objects.items() if callable(each)]
    return {
        "estimators": sorted(estimators, key=lambda name: (not name.startswith("Landmark"), name)),
        "measures": sorted(measures),
        "functions": sorted({*others} - {*measures, *estimators}, key=str.lower),
        "plots": [f"plot.{name}" for name in csim.plot.__all__],
        "dask": [f"dask.{name}" for name in csim.dask.__all__],
    }


def _append_entries(_app: Any, page: str, source: list[str]) -> None:
    if not page.startswith("reference/"):
        return
    for name in _public_names()[page.removeprefix("reference/")]:
        is_class = inspect.isclass(subject := getattr(csim, name, None))
        source[0] += f"\n.. auto{'class' if is_class else 'function'}:: csim.{name}\n"
        if is_class and hasattr(subject, "fit"):
            source[0] += f"   :members: {', '.join(_own_methods(subject))}\n"


def _own_methods(estimator: type) -> list[str]:
    """Those that csim defines. scikit-learn documents the rest."""
    return [
        name
        for name, method in inspect.getmembers(estimator, inspect.isfunction)
        if not name.startswith(("_", "set_")) and method.__module__.startswith("csim")
    ]


def setup(app: Any) -> None:
    app.connect("source-read", _append_entries)
