"""Canonical patterns of structured ops."""
