"""Every module here lists its settings in SETTINGS, and is found by being here."""
