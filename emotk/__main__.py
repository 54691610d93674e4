"""`python -m emotk` is the command emotk. Given a full name, as in `python -m emotk emo-info`, it is that command."""

import sys

from emotk.cli import _toolkit

first = sys.argv[1] if len(sys.argv) > 1 else ""
if first == "emotk":  # as bin/emotk passes it
    _toolkit.main(sys.argv[2:])
elif first in _toolkit.FULL_NAMES.values():
    _toolkit.load_command(first)(sys.argv[2:])
else:
    _toolkit.main()
