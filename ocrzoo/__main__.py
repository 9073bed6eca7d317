import sys

from ocrzoo.cli import main

sys.exit(main())
