"""Transformations of `scf` loops.

`tile`, `interchange` and `fuse` do as they are told. Beside each is a legality query, such as
`fusion_obstacles`, which changes nothing and yields an error for each reason not to: so
`any(query(...))` is false exactly when the transformation is known to keep the results.
"""
