"""The passes of our own pipeline. Importing this package declares them; each loads on first use."""

from ir.passes.manager import declare_passes

PASSES: dict[str, str] = {
    # A pass's name, and the module below this package that registers it.
}

declare_passes({name: f"{__name__}.{module}" for name, module in PASSES.items()})
