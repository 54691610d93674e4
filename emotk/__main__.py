"""`python -m emotk emo-info FILE` runs a command that is not on the PATH."""

import sys
from importlib import import_module

if len(sys.argv) < 2:
    sys.exit("usage: python -m emotk COMMAND [ARGUMENT]...")
del sys.argv[0]
import_module(f"emotk.cli.{sys.argv[0].partition('-')[2]}").main()
