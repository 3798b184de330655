"""`nbquiet enable` and `disable`: one marked block in IPython's configuration."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from nbquiet.notebook.safe_writing import InputError, replacing

_START, _END = b"# >>> nbquiet >>>", b"# <<< nbquiet <<<"
# Environments that lack nbquiet share this file, and must start without a complaint.
_BLOCK = b"""
%s
if __import__("importlib.util").util.find_spec("nbquiet"):
    # Unlike the setting `extensions`, this list is replaced by no other file or option.
    _application = __import__("traitlets.config").config.Application
    if _application.initialized():
        getattr(_application.instance(), "default_extensions", []).append("nbquiet")
%s
""" % (_START, _END)
_FOUND = re.compile(rb"(\r?\n)?%s\r?\n.*?%s(?:\r?\n)?" % (_START, _END), re.DOTALL)


def config_file() -> Path:
    from IPython.paths import get_ipython_dir

    return Path(get_ipython_dir(), "profile_default", "ipython_config.py")


def _between_lines(block: re.Match[bytes]) -> bytes:
    """The newline before the block stays if it now parts two lines of the user's."""
    above, below = block.string[: block.start()], block.string[block.end() :]
    return block[1] if above and below and not above.endswith(b"\n") else b""


def set_enabled(path: Path, enabled: bool) -> bool:
    """Add or remove the block, and say whether that changed anything."""
    before = path.read_bytes() if path.exists() else b""
    after = _FOUND.sub(_between_lines, before)
    if enabled:
        try:
            ast.parse(after)
        except (SyntaxError, ValueError) as error:
            raise InputError(f"IPython cannot read it either: {error}") from None
        after += _BLOCK.replace(b"\n", b"\r\n") if b"\r\n" in after else _BLOCK
    if after == before:
        return False
    if not after and not path.is_symlink():
        path.unlink()
        return True
    with replacing(path) as temporary:
        temporary.write_bytes(after)
    return True
