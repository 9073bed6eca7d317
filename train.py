#!/usr/bin/env python
"""The same as `ocrzoo train`; see `python train.py --help`."""

import sys

from ocrzoo.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
