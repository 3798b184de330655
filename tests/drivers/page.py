"""Read what a summary's HTML carries, as its script would."""

import base64
import gzip
import html
import json
import re

from nbquiet.journal import packed


def fields_of(markup):
    marker = re.search(r"<nbquiet-\w+( [^>]*)>", markup)
    pairs = re.findall(r'data-(\w+)="([^"]*)"', marker[1] if marker else "")
    return {name: html.unescape(value) for name, value in pairs}


def unpacked(field):
    return json.loads(gzip.decompress(base64.b64decode(field)))


def lines_in(fields):
    """The pushed lines, by number."""
    lines = {}
    for part in fields.get("parts", "").split():
        log = packed.unpack(base64.b64decode(part))
        lines.update(enumerate(log.text.decode().split("\n")[:-1], log.header["first"]))
    return lines


def pushed_lines(result):
    lines = {}
    for message in result.messages:
        markup = message["content"].get("data", {}).get("text/html", "")
        lines |= lines_in(fields_of(markup))
    return lines
