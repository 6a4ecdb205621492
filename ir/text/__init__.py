"""MLIR's textual form: the parser, the printer and the declarative formats of ops."""
