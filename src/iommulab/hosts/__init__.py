"""Reaches hosts over SSH and through Ansible, and finds out what they are."""
