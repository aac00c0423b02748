"""One function for each figure. Each takes a listed.Source, and returns a Chart or a Table."""
