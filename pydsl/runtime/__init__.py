"""The native run-time library, and the Python side of its errors and threads."""
