"""Measures nbquiet beside the alternatives. Run `python scripts/dev.py benchmark`."""

import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))  # for the drivers of kernels and browsers
