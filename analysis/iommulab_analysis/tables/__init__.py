"""Turns stored runs into a table, and adds the columns that follow from them."""
