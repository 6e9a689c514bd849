"""Runs scripts in a fresh interpreter."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_python(script, *, prefix=(), options=(), cwd=ROOT, check=True, **environment):
    done = subprocess.run(
        [*prefix, sys.executable, *options, "-c", textwrap.dedent(script)],
        cwd=cwd,
        env={name: value for name, value in os.environ.items() if name != "CSIM_SIMD"}
        | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def peak_memory():
    """In bytes, on Linux. ru_maxrss would start from the peak of the process's parent."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
