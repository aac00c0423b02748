"""Builds kernels, the guests' image and QEMU, and caches each by its content."""
