"""Imports the optional libraries."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{feature} needs {module.partition('.')[0]}, which comes with the extra '{extra}': "
            f"pip install 'csim-learn[{extra}]'"
        ) from error
