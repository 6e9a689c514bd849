"""The headline ratios as a picture."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(ratios: dict[str, float], path: Path) -> None:
    labels = sorted(ratios, key=ratios.__getitem__)
    figure = Figure((8, 0.9 + 0.32 * len(labels)), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(labels, [ratios[label] for label in labels], height=0.7)
    ax.bar_label(bars, fmt=lambda ratio: f"{ratio:.{0 if ratio >= 10 else 1}f}×", padding=3)
    ax.set(xlabel="times faster than the peer")
    ax.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
