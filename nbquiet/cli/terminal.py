"""Writing to the user's terminal or pipe."""

from __future__ import annotations

import errno
import os
import re
import sys

from nbquiet.text.terminal import without_escapes, without_surrogates
from nbquiet.view.escaping import visible

_NOT_COLOUR = re.compile(r"\x1b(?!\[[\d;?]*(?:m|K|25[hl]))")


def write(text: str) -> None:
    """Write a log's text. A pipe gets its very bytes; a terminal gets no escapes that could harm it."""
    if os.environ.get("NO_COLOR"):
        text = without_escapes(text)
    if sys.stdout.isatty():
        data = without_surrogates(_NOT_COLOUR.sub("␛", text)).encode(sys.stdout.encoding, "replace")
    else:
        try:
            data = text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            data = text.encode("utf-8", "surrogatepass")
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows reports a closed pipe in this way.
            raise BrokenPipeError from None
        raise


def say(line: str) -> None:
    """Write one of nbquiet's own lines, which may quote a file name."""
    write(visible(line).replace("\n", "␊") + "\n")


def complain(line: str) -> None:
    print("nbquiet: " + visible(line).replace("\n", "␊"), file=sys.stderr)
