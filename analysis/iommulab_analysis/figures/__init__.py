"""Draws the figures. Each has a function, which takes a listed.Source and returns a Chart or a Table."""
