"""Builds nbquiet/view/built from nbquiet/view/static with esbuild. `--check` only compares them.

The result is committed, so that installing from git needs no Node.js.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

VIEW = Path(__file__).resolve().parent.parent / "nbquiet" / "view"
OPTIONS = "--bundle --minify --charset=utf8 --format=esm --target=es2022 --log-level=warning"
# Each file is built from this code. view/script_bundle.py gives the free names their values.
ENTRIES = {
    "summary.js": 'import { define } from "./summary/custom_element.js"; define(element, style);',
    "style.css": '@import "./summary/style.css";',
    "loader.js": 'import { load } from "./loader.js"; load(element, base64);',
    "words.js": 'import { fillWords } from "./words.js"; fillWords(document);',
    "page_server_widget.js": 'export { default } from "./widgets/page_server_widget.js";',
    "reload_widget.js": 'export { default } from "./widgets/reload_widget.js";',
}


def built(name: str) -> bytes:
    npx = shutil.which("npx") or sys.exit("Building the JavaScript needs Node.js, for npx.")
    loader = f"--loader={name.rpartition('.')[2]}"
    command = [npx, "--yes", "esbuild@0.25.12", loader, *OPTIONS.split()]
    return subprocess.check_output(command, input=ENTRIES[name].encode(), cwd=VIEW / "static")


if __name__ == "__main__":
    for name in ENTRIES:
        path = VIEW / "built" / name
        if "--check" not in sys.argv:
            path.write_bytes(built(name))
        elif path.read_bytes() != built(name):
            sys.exit(f"{name} is older than its source. Run python scripts/dev.py bundle.")
