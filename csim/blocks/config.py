"""The version, and the vector instructions in use."""

import os
from importlib.metadata import version

from csim import _core
from csim.blocks.work import Work

__version__ = "0.1.0"


def show_config() -> None:
    """Print the vector instructions, threads and library versions in use.

    Examples
    --------
    >>> import csim
    >>> csim.show_config()  # doctest: +ELLIPSIS
    csim:...
    """
    facts = {
        "csim": __version__,
        "SIMD": f"{_core.active_level()} (this CPU has {', '.join(_core.available_levels())})",
        "threads": Work().threads(),
        "OpenMP": "yes" if _core.has_openmp() else "no: this build uses one core",
        "compiler": _core.compiler,
    } | {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    for name, fact in facts.items():
        print(f"{name}: {fact}")


def _use_requested_level() -> None:
    if level := os.environ.get("CSIM_SIMD"):
        if level not in _core.available_levels():
            raise ImportError(
                f"CSIM_SIMD={level} is not a level that this CPU has. "
                f"Unset it, or choose from {', '.join(_core.available_levels())}."
            )
        _core.use_level(level)


_use_requested_level()
