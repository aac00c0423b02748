"""Kernels that iommulab builds."""

# The patched kernel, its twin with KASAN, lockdep and DMA-API debugging, and the unpatched control.
PATCHED = ("lab", "lab-debug")
BUILT = ("stock", *PATCHED)
