"""Checks with esbuild that nbquiet's own compacting leaves each script's meaning as it was."""

import re
import shutil
import subprocess
from pathlib import Path

from nbquiet.view.payloads import compact, source

STATIC = Path(__file__).parent.parent / "nbquiet" / "view" / "static"


def parsed(blocks):
    command = [shutil.which("npx"), "--yes", "esbuild@0.25", "--minify-whitespace"]
    source = "".join(f"{{{block}\n}}" for block in blocks).encode()
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, check=True).stdout


sources = [
    path.read_text("utf-8").replace("export default", "const widget =")
    for path in STATIC.glob("*.js")
]
parsed([source()])  # the modules share one scope, so no name may be in two of them
ours = parsed(map(compact, sources))
theirs = parsed(re.sub(r"(?m)^import .*;$|^export ", "", text) for text in sources)
if ours != theirs:
    at = next(i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    raise SystemExit(f"compacting changes the script near: {theirs[max(0, at - 60) : at + 60]}")
