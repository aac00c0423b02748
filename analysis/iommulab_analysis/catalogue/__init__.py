"""Declares the metrics, figures, claims and drivers. It imports no pandas, since planning reads it."""
