"""Keeps programs written for release 0.1 working. Nothing else in iommulab uses it."""
