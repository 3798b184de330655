"""From a cell's text to what its reader sees. No I/O, thread or clock.

`parser` cuts text into records and groups them, `transcript` remembers those that may matter,
`layout` says which of them show, and `screen` says what to send to make it so.
"""
