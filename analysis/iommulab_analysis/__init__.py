"""Reads stored results, and makes their statistics and figures. It needs no testbed."""
