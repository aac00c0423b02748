"""Holds the records that the stages share, and descriptions of the hardware."""
