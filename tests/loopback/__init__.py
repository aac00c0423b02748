"""Hosts in namespaces of this machine, with a real sshd on loopback, for benchmarks and fault tests."""
