#!/usr/bin/env python
"""The same as `ocrzoo evaluate`; see `python evaluate.py --help`."""

import sys

from ocrzoo.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
