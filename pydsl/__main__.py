"""`python -m pydsl` is the `pydsl` command."""

import sys

from pydsl.cli import main

sys.exit(main())
