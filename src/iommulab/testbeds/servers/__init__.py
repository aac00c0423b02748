"""Borrows two machines that exist already, and leaves them as they were found."""
