"""Synthetic hosts: folders that stand for /sys, /proc and /boot, and stand-ins for the tools."""
