"""Carries out a plan on every pair of an inventory, and stores the runs."""
