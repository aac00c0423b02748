"""Brings a pair up in one configuration, and proves that it is the one that was asked for."""
