"""Functions that a kernel keeps in a container or an attribute, or chooses as it runs."""
