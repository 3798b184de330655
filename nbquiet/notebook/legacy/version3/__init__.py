"""Reads notebooks and journals of version 3, which saved only what a cell did not draw.

The metadata has `version`, `run` and `role`, and may have `private`, `cleaned`, `strict`, `side_file` and
`packed`. A carrier may be an `application/vnd.nbquiet+json` with `part` and `log`. The blocks are:

- `lines`, as today. The flags 4 and 6, without 1, mean erased and left out.
- `outputs`, as today's `records`, with a `caption`'s line.
- `pieces` of lines that are drawn in part. `at` has each one's line, its place, and whether it ends it.
- `index`, with `first`, `lines`, `rows`, `figures`, and a `recipe` if nothing is missing.

A recipe's `kinds` has a step for each output: 0 or 1 takes that stream up to the next of `lines` (as
differences) and `characters`, 2 takes the next output, and 3 takes both streams. `drawn` describes what
the cell drew, as restore.py explains. A plain summary has one `nbq-list` for each of its `turns` and then
`rows` that has hidden lines, and one for the rest.
"""
