"""Reaches the hosts, over SSH and through Ansible."""
