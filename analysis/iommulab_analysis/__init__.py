"""Stored results: their format, their statistics and their figures. Needs no testbed."""
