"""What `memref` and `tensor` have in common. This is not a dialect."""
