"""Readers of what nbquiet stored in versions 1 and 2 of its outputs.

A snapshot's `data-log` holds a packed log in base64, or `data-rest` one that lacks the lines which the
cell holds as text. The side file is a zip with an `ID.gz` for each cell. Version 1 has no roles.

Such a log is one gzip stream: a line of JSON, a label (u32) for each line, and the lines. With `digits`,
every digit is a zero, and the real ones follow. The JSON has:

- `version`, the number of `lines`, those that are `unended`, and each of the `labels`' row and level.
- From `clean`, a `recipe` with a step for each output. `{stream, length, form, output}` takes characters
  from a stream, `{output}` is the output itself, and `{shown}` is the checksum of what stands for it.
  Version 1 has `{stayed}`, the nth other output.
- `made`, the length and CRC-32 of each stream output that `clean` made, and the full `tracebacks`.
- In a rest, `lists` and `runs`, which say where its lines are, and `check`, the whole text's CRC-32.
"""
