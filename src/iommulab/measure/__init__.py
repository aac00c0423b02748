"""Measures one run on a booted pair."""
