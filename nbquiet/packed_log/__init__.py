"""Packs lines into text in which every word stays plain. static/log/packed_blocks.js reads it."""
