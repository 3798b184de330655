"""Read what a running summary's HTML carries, as its script would."""

from nbquiet.packed_log.blocks import unpack


def index_in(blocks):
    (index,) = (block.fields for block in unpack(blocks) if block.kind == "index")
    return index


def lines_in(blocks):
    """The pushed lines, by number."""
    lines = {}
    for block in unpack(blocks):
        if block.kind == "lines":
            lines.update(enumerate(map(bytes.decode, block.lines), block.fields["first"]))
    return lines


def pushed_lines(result):
    lines = {}
    for message in result.messages:
        if "<nbquiet-" in (markup := message["content"].get("data", {}).get("text/html", "")):
            lines |= lines_in(markup)
    return lines
