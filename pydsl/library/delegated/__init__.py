"""The functions for which a kernel calls NumPy itself: `table` lists them, `probing` types them."""
