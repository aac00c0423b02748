"""Writes inventories for the public testbeds."""
