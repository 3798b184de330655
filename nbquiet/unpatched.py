"""The standard modules that users most often mock, as they were when nbquiet was imported.

nbquiet works while the user's code runs. Through the real `time`, it would use up the values of a
`mock.patch("time.time", side_effect=[0, 5])`, and get wrong ones itself. For the same reason it opens
files with `FileIO`, and not with `open` or the methods of `Path`.
"""

import json
import os
import socket
import time
from types import SimpleNamespace
from typing import TYPE_CHECKING

__all__ = ["json", "os", "socket", "time"]

if not TYPE_CHECKING:
    json, os, socket, time = (SimpleNamespace(**vars(each)) for each in (json, os, socket, time))
