"""Reads from a booted host what it is."""
