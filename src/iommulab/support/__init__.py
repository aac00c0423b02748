"""What every stage needs and none owns: errors, text, paths, processes and messages."""
