"""Says what each variant costs and exposes, and which to run."""
