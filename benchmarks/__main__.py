import argparse
import platform
import sys
from pathlib import Path

import csim
from benchmarks import (
    accuracy,
    chart,
    combined,
    defaults,
    fingerprints,
    learning,
    limits,
    many_landmarks,
    measures,
    neighbours,
    objects,
    pair_methods,
    pipelines,
    published,
    routes,
    series,
    streaming,
    tables,
    tangent,
    transport,
    trust,
    updates,
)
from benchmarks.data import Datasets, MissingData
from benchmarks.race import HEADLINES, TRADEOFFS

_CHART, _TRADEOFF_CHART = Path("build/speed.png"), Path("build/accuracy_and_time.png")
SUITES = {
    function.__name__: function
    for module in (
        limits,
        measures,
        neighbours,
        fingerprints,
        learning,
        pipelines,
        tangent,
        transport,
        objects,
        series,
        published,
        pair_methods,
        accuracy,
        defaults,
        many_landmarks,
        routes,
        combined,
        tables,
        trust,
        updates,
        streaming,
    )
    for function in module.SUITES
}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path("data"),
        help="the folder of real data; see docs/benchmarks.md",
    )
    options = parser.parse_args()
    if unknown := set(options.only) - set(SUITES):
        parser.error(f"there is no benchmark named {', '.join(sorted(unknown))}")

    print(f"CPU: {processor()}")
    csim.show_config()
    missed = 0
    for name in options.only or SUITES:
        try:
            for met in SUITES[name](Datasets(options.data)):
                missed += not met
        except MissingData as error:
            print(f"\nSkipped {name}: {error}")
    if HEADLINES:
        chart.draw_ratios(HEADLINES, _CHART)
        print(f"\nThe headline ratios are drawn in {_CHART}.")
    if TRADEOFFS:
        chart.draw_tradeoffs(TRADEOFFS, _TRADEOFF_CHART)
        print(f"Errors are drawn against times in {_TRADEOFF_CHART}.")
    print(f"\n{missed} of the works measured missed a target.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
