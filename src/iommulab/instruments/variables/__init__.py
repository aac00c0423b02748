"""Checks and completes the variables that iommulab acts on."""
