"""Compares two kernels, variants or campaigns, point by point."""
