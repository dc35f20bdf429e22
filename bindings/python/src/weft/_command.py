"""The weft command, which the wheel carries."""

import os
import signal
import sys
from pathlib import Path

PATH = Path(__file__).with_name("bin") / "weft"


def main() -> None:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(PATH, ["weft", *sys.argv[1:]])
