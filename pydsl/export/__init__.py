"""Kernels as object files with a C interface, which need no Python when they run.

`variants` compiles the code, `interface` and `header` say how C calls it, `entry` and `failures`
build the records that `runtime.library.standalone` follows, and `linking` joins it all.
"""
