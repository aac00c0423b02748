"""Two machines that exist already, borrowed and left as they were found."""
