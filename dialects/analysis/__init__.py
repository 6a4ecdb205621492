"""Facts about a module that several passes need."""
