"""Facts about IR that need only traits and interfaces."""
