"""Judges the papers' numbers against stored results."""
