"""From a call to machine code: versions, guards, the disk cache, loading and call plans."""
