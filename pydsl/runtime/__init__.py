"""What runs compiled code: dispatch, loading, caching, errors and threads. It needs no `ir`."""
