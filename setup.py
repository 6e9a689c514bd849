"""Builds the native core. The package's metadata is in pyproject.toml."""

import os
import sys
import tempfile
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension, build_ext
from setuptools import setup
from setuptools.errors import CompileError, LinkError

SOURCE = Path("src_cpp")

# SIMD levels are chosen at run time, so no flag may name a CPU. The kernels rely on IEEE
# behaviour of NaN, so none may relax it.
FLAGS = ["-O3", "-g0", "-Wall", "-Wextra", "-ffp-contract=fast", "-fno-math-errno", "-pthread"]

# "baseline" leaves out the wider SIMD levels, which takes a third of the time; "all" keeps them.
SANITIZE = os.environ.get("CSIM_SANITIZE")
SANITIZERS = (
    ["-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover=all"]
    if SANITIZE
    else []
)
if SANITIZE:
    # Python's own flags make signed overflow defined, which would hide it.
    FLAGS += [*SANITIZERS, "-Og", "-g1", "-fno-wrapv", "-D_GLIBCXX_ASSERTIONS"]
    FLAGS += ["-DCSIM_BASELINE_ONLY"] if SANITIZE == "baseline" else []

NO_OPENMP = """
******************************************************************************
WARNING: this compiler has no OpenMP, so csim will use ONE CORE only.
Install it (libomp-dev for Clang on Debian; `brew install libomp` on macOS)
and build again.
******************************************************************************
"""


class BuildWithOpenMP(build_ext):
    """Adds the flags for OpenMP if a small program builds with them."""

    def build_extensions(self) -> None:
        compile_flags, link_flags = self.openmp_flags()
        if not compile_flags:
            print(NO_OPENMP, file=sys.stderr)
        for extension in self.extensions:
            extension.sources = self.with_joined_bindings(extension.sources)
            extension.extra_compile_args += compile_flags
            extension.extra_link_args += link_flags
        super().build_extensions()

    def with_joined_bindings(self, sources: list[str]) -> list[str]:
        """Reading pybind11 takes most of their time, so they do it together."""
        bindings = [Path(each) for each in sources if Path(each).parent.name == "bindings"]
        text = "".join(f'#include "bindings/{each.name}"\n' for each in bindings)
        # A compiler cache needs the same path in every build, so another may be reading the file.
        joined = Path("build", "joined", "bindings.cpp")
        if not joined.exists() or joined.read_text() != text:
            joined.parent.mkdir(parents=True, exist_ok=True)
            joined.write_text(text)
        return [str(joined), *(each for each in sources if Path(each) not in bindings)]

    def openmp_flags(self) -> tuple[list[str], list[str]]:
        if os.environ.get("CSIM_NO_OPENMP"):
            return [], []
        usual = (["-fopenmp"], ["-fopenmp"])
        apple = (["-Xpreprocessor", "-fopenmp"], ["-lomp"])
        return next((flags for flags in (usual, apple) if self.builds_with(*flags)), ([], []))

    def builds_with(self, compile_flags: list[str], link_flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.cpp")
            probe.write_text("#include <omp.h>\nint probe() { return omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=compile_flags)
                self.compiler.link_shared_object(
                    objects, "probe.so", folder, extra_postargs=link_flags
                )
            except (CompileError, LinkError):
                return False
        return True


ParallelCompile("CSIM_BUILD_JOBS").install()
setup(
    ext_modules=[
        Pybind11Extension(
            "csim._core",
            sources=sorted(map(str, SOURCE.rglob("*.cpp"))),
            depends=sorted(map(str, SOURCE.rglob("*.[ch]pp"))),
            include_dirs=[str(SOURCE)],
            extra_compile_args=FLAGS + (["-Werror"] if os.environ.get("CSIM_WERROR") else []),
            extra_link_args=["-pthread", *SANITIZERS],
            cxx_std=17,
        )
    ],
    cmdclass={"build_ext": BuildWithOpenMP},
)
