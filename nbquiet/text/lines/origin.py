"""What a kernel knows of a log record or a warning, which its text need not say."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    level: int
    logger: str  # empty for a warning
    template: str  # equal for records that are one message, or empty if only their words can tell
    message: str  # its first line, without any header
    lines: int  # that the whole record has
    is_own: bool  # it comes from the user's own logger
    where: str  # in words, for the reader
    silence_code: str  # a line of Python that turns it off, or empty
