"""The long tail of NumPy, written in the DSL. Importing the package registers all but `rare`."""

from pydsl.library.routines import (  # noqa: F401
    averages,
    calculus,
    grids,
    joining,
    linalg,
    matrices,
    padding,
    pointwise,
    products,
    rearranging,
    searching,
    selecting,
    sorting,
)
