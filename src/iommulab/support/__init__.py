"""Provides what every stage needs: errors, text, paths, processes and messages."""
