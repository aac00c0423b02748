"""What is watched while a workload runs, and the metrics that come of it."""
