"""One function for each figure. Each takes the results and returns a Chart."""
