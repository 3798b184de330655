"""Draws the first four noisy cells' times for the docs."""

from matplotlib.figure import Figure

COLOURS = {"stock": "#b9bec6", "nbquiet": "#2f6fd0", "%%capture": "#b9bec6", "/dev/null": "#b9bec6"}


def draw(speed, path):
    cells = {
        name.removesuffix(": seconds"): times
        for name, times in speed.items()
        if name.endswith(": seconds")
    }
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    for axes, (name, times) in zip(figure.subplots(2, 2).flat, cells.items(), strict=False):
        bars = axes.barh(
            list(COLOURS), [times[who] for who in COLOURS], color=list(COLOURS.values())
        )
        axes.bar_label(bars, fmt="%.2f s", padding=4)
        axes.set_title(name, loc="left", fontsize=11)
        axes.set(xticks=[], xlim=(0, max(times.values()) * 1.2))
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=110)
