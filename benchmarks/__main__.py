"""Runs the named parts, or all of them, and prints each figure."""

import argparse
import platform
import sys
from functools import partial

import psutil

from . import ROOT, against, browser, cleaning, core, kernels, long_run, picture, shapes

COLAB = ROOT / ".venv-colab" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
PARTS = {
    "core": core.measure,
    "clean": cleaning.measure,
    "browser": browser.measure,
    "reopening": browser.reopening,
    "hour": long_run.an_hour,
    "long-run": long_run.measure,
}
IN_A_KERNEL = kernels.speed, shapes.shapes, kernels.overhead
IN_A_KERNEL += kernels.scale, kernels.limit, kernels.trickle
for suffix, python in (("", sys.executable), ("-colab", COLAB)):
    for part in IN_A_KERNEL:
        PARTS[part.__name__ + suffix] = partial(part, python)


def rounded(value):
    if isinstance(value, dict):
        return ", ".join(f"{name} {rounded(each)}" for name, each in value.items())
    return (
        f"{value:,.{0 if abs(value) >= 100 else 2 if abs(value) >= 0.1 else 4}f}"
        if isinstance(value, float)
        else value
    )


parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--images", action="store_true", help="with `speed`, redraw its chart")
parser.add_argument("--picture", action="store_true", help="only take the README's pictures")
parser.add_argument("--against", metavar="COMMIT", help="compare with another commit instead")
arguments = parser.parse_args()
if arguments.picture:
    sys.exit(
        picture.take(*(ROOT / "docs/images" / name for name in ("before-after.png", "sweep.png")))
    )
if arguments.against:
    PARTS = {"against": partial(against.measure, arguments.against, sys.executable)}
    PARTS["against-colab"] = partial(against.measure, arguments.against, COLAB)
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
print(
    psutil.cpu_count(), "cores,", platform.machine(), platform.system(), platform.python_version()
)
for name in arguments.parts or PARTS:
    figures = PARTS[name]()
    print(
        f"\n{name}",
        *(f"  {label}: {rounded(value)}" for label, value in figures.items()),
        sep="\n",
        flush=True,
    )
    if name == "speed" and arguments.images:
        picture.draw_speed(figures, ROOT / "docs" / "images" / "speed.png")
