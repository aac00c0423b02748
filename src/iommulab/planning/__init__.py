"""Turns experiments into an ordered list of boots and runs. It touches no host."""
