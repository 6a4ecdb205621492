"""What users call: `compile` and its kernels, `jit`, `from_source`, `autotune` and `implements`."""
