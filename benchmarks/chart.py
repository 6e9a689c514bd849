"""The headline figures as pictures."""

from pathlib import Path

from matplotlib.figure import Figure


def draw_ratios(ratios: dict[str, float], path: Path) -> None:
    labels = sorted(ratios, key=ratios.__getitem__)
    figure = Figure((8, 0.9 + 0.32 * len(labels)), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(labels, [ratios[label] for label in labels], height=0.7)
    ax.bar_label(bars, fmt=lambda ratio: f"{ratio:.{0 if ratio >= 10 else 1}f}×", padding=3)
    ax.set(xlabel="times faster than the peer")
    ax.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)


def draw_tradeoffs(
    panels: dict[tuple[str, str], dict[str, tuple[float, float]]], path: Path
) -> None:
    """Draw each tool's error against its time, with a panel for each kind of sample."""
    n_rows = -(-len(panels) // 4)
    figure = Figure((11, 2.9 * n_rows), layout="constrained")
    for number, ((title, score), tools) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(n_rows, 4, number)
        errors, times = zip(*tools.values(), strict=True)
        for place, (tool, (error, seconds)) in enumerate(tools.items()):
            ax.plot(seconds, error, "osD^"[place], color="0.4" if place else "C0", label=tool)
        ax.set(title=title, xlabel="seconds", ylabel=score)
        ax.set(xlim=(0, 1.15 * max(times)), ylim=(0, 1.15 * max(errors)))
        ax.legend(loc="lower center", fontsize="small")
        ax.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
