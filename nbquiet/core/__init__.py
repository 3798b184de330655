"""From a cell's text to what its reader sees. The core has no I/O, no thread and no clock.

The modules in this folder hold plain values, and anyone may import them. The folders below it are
private to the core and to `Recording`.
"""
