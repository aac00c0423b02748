"""Inventories for the public testbeds."""
