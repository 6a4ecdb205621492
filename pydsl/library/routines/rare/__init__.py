"""More of the long tail, which loads only for a function that the rest of `routines` lacks."""

from pydsl.library.routines.rare import (  # noqa: F401
    aliases,
    applying,
    assembling,
    choosing,
    missing_data,
    nditer,
    placing,
    series,
    sets,
    signals,
)
