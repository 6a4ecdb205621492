"""Python's meaning."""
