"""Holds the settings. Every module here is found, and lists its own in SETTINGS."""
