"""Keeps campaigns on disk. It imports no pandas, since measuring uses it too."""
