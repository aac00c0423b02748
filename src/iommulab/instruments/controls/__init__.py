"""Applies run variables. Each control sets something on a host, reads it back and proves it."""
