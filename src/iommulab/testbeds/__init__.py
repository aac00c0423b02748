"""Implements the testbeds. Only these modules know whether the pair is two guests or two servers."""
