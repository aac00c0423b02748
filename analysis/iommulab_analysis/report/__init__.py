"""Executes the notebooks into static pages."""
