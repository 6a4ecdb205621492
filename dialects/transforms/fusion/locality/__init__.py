"""Tiling for the cache, across the iterations of a loop or across several products.

Each transformation moves its ops to a function of their own (`tasks`), and runs them a tile at a
time. They are imported only for a module that holds something like what they look for.

- `updates` and `carried` find the ops that update one array again and again, as a filter does with
  its weights, and `jamming` fuses those updates.
- `stencils` describes a time loop over slices, and `time_tiling` skews and tiles it.
- `matrices`: products with vectors that read the same matrix.
"""
