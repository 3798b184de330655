"""Packs lines into text in which every word stays plain. static/packed.js reads it too."""
