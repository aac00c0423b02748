"""Takes the DUT to a configuration, and measures runs on it."""
