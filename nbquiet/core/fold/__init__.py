"""What should show, as a pure function of a list of records. `layout.py` opens with the rules."""
