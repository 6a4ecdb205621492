"""What the tests share. `docs/testing.md` lists the modules."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
