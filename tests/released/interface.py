"""Describes the public interface as data. `python -m tests.released.interface` prints it.

interface.json is that of the latest release. Write it again only at a release.
"""

import inspect
import json

import numpy as np
from sklearn.base import clone

import csim
from tests.saved.cases import CASES, fitted


def parameters_of(function):
    """Each parameter's name, kind and default."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]


def is_hook(owner, name):
    """Whether a method connects a measure to the core. Those are not public."""
    return issubclass(owner, csim.Measure) and name != "set_params"


def signatures():
    found = {}
    for module in (csim, csim.plot, csim.dask):
        for name in module.__all__:
            if callable(subject := getattr(module, name)):
                found[f"{module.__name__}.{name}"] = parameters_of(subject)
            for member in dir(subject) if inspect.isclass(subject) else []:
                method = inspect.unwrap(inspect.getattr_static(subject, member))
                # scikit-learn's own methods change with its version.
                is_ours = inspect.isfunction(method) and method.__module__.startswith("csim")
                if is_ours and member[0] != "_" and not is_hook(subject, member):
                    found[f"csim.{name}.{member}"] = parameters_of(method)
    return found


def form_of(value):
    if isinstance(value, np.ndarray):
        return f"{value.ndim}-dimensional array of kind {value.dtype.kind}"
    return "a choice" if hasattr(value, "get_params") else type(value).__name__


def attributes_of(owner):
    names = (name for name in vars(owner) if name[-1] == "_" and name[0] != "_")
    # Which transfer wins is for "auto" to improve.
    return {name: None if name == "transfer_" else form_of(getattr(owner, name)) for name in names}


def fitted_attributes():
    found = {}
    for name, case in CASES.items():
        model = fitted(case._replace(model=clone(case.model)))
        found[name] = attributes_of(model)
        for part in ("similarity_", "embedding_"):
            if hasattr(model, part):
                found[f"{name}.{part}"] = attributes_of(getattr(model, part))
    return found


if __name__ == "__main__":
    sections = {"signatures": signatures(), "attributes": fitted_attributes()}
    lines = [
        f'"{title}": {{\n'
        + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in sorted(section.items()))
        + "\n}"
        for title, section in sections.items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")
