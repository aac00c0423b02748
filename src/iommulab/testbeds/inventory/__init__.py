"""Reads the user's inventory, runs playbooks on its hosts, and writes inventories for public testbeds."""
