"""What NIC drivers do with their receive buffers, by the source of Linux 6.12 and of the lab's patches."""

KEEP_BUFFERS_MAPPED = (
    *("bnxt_en", "cxgb4", "ena", "i40e", "iavf", "ice", "idpf", "igb", "igc", "ixgbe", "ixgbevf"),
    *("mlx4_core", "mlx5_core", "qede", "sfc"),
)
MAP_EACH_PACKET = ("bnx2x", "e1000e", "virtio_net", "vmxnet3")
# Under RX_REMAP, only these unmap a page before the stack reads it. page_pool does so afterwards.
UNMAP_FIRST_WHEN_REMAPPING = ("ice", "igb")

# The drivers of fast NICs, for which an answer from an emulated one is put into words.
FAST = ("mlx5", "ice", "bnxt")
# Those that have a design of buffers. Any other design is in the DMA API, and so serves every driver.
_FAST_WITH = {"batched": (), "huge": ("mlx5", "bnxt"), "hugepool": ("mlx5", "bnxt")}


def fast_with(buffers: str) -> tuple[str, ...]:
    return _FAST_WITH.get(buffers, FAST)
