"""What a kernel knows of a log record, a warning or a module's print, which its text need not say."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    level: int  # A print has the level 0.
    logger: str  # A warning has no logger, and a print has its package.
    # Records of one message share a template. Without one, only their words can tell.
    template: str
    message: str  # This is the message's first line, without any header.
    lines: int  # The whole record has so many lines.
    is_own: bool  # The record comes from the user's own logger.
    where: str  # These words tell the reader where the record comes from.
    silence_code: str  # This line of Python turns the record off, if any can.
