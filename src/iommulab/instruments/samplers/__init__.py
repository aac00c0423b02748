"""Watches the hosts while a workload runs, and turns what was seen into metrics."""
