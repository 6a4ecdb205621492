"""The passes that need Python's run time: checks, polls, threads and ownership.

Importing this package declares them, and those of `dialects`. Each loads on first use.
"""

from dialects.transforms.machine import set_host_detector
from ir.passes.manager import declare_passes
from pydsl import lazy
from pydsl.backend.target import host

declare_passes({name: f"pydsl.{module}" for name, module in lazy.PASSES.items()})
set_host_detector(lambda: host().isa)
