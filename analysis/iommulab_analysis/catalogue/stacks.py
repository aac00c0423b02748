"""Tells which part of the kernel a sampled stack was in."""

import functools
import re
from collections import Counter
from collections.abc import Mapping

PASS, SERIES = "profiled", "profile"  # where a run's raw output has its stacks
USER = "[user]"
IDLE = "idle"

# How the names of each part's functions begin, after any underscores. The first that fits counts.
# A stack belongs to the innermost function that fits any, so a lock or a copy counts for its caller.
_FUNCTIONS = {
    "invalidation": """
        qi_ cache_tag_flush intel_iommu_tlb_sync intel_iommu_iotlb_sync .*flush_iotlb
        iommu_completion_wait iommu_queue_command iommu_flush_ (amd_iommu_)?domain_flush amd_iommu_iotlb_sync
        arm_smmu_(cmdq|tlb_inv|iotlb_sync) iommu_lab_flush_all async_(retire|reap)""",
    "allocator": """
        .*(alloc|allocate|free|find|insert|remove)_iova iova_
        rbtree_ eiovar_ nextfit_ magazine_ (identity|kmalloc)_(alloc|free)$ iommu_lab_release""",
    "page_tables": r"""
        (intel_|amd_)?iommu_(map|unmap|pgsize|iova_to_phys) iommu_v\d_ domain_(mapping|unmap) pfn_to_dma_pte
        dma_pte_ arm_lpae arm_smmu_(map|unmap) lab_(set|clear)_entries identity_(map|clear)""",
    "dma_api": "dma_(direct|map|unmap|sync)_ iommu_dma_ iommu_lab_ queue_iova fq_(flush|ring) swiotlb_",
    "driver": "(vmxnet3|e1000e?|igb|ixgbe|i40e|ice|mlx[45]e?|bnxt|bnx2x|virtnet|virtqueue|xennet|nvme)_",
    "stack": """
        (tcp|udp|ip|ipv4|inet|skb|sock|sk|net|netif|napi|dev|eth|neigh|page_pool|xdp|nf)_
        (alloc|kfree|consume|build)_skb (release|lock)_sock""",
    IDLE: "(default|acpi|intel|mwait|poll|arch_cpu)_idle cpuidle_enter (pv_)?(native|xen)_safe_halt",
    # An interrupt has nothing to do with what it interrupts.
    "other": "(asm_)?(common_interrupt|sysvec_) handle_softirqs do_softirq$",
}
_PATTERNS = {part: re.compile(f"_*({'|'.join(names.split())})") for part, names in _FUNCTIONS.items()}

PARTS = {
    "allocator": "allocator",
    "page_tables": "page tables",
    "invalidation": "invalidation",
    "dma_api": "rest of the DMA API",
    "driver": "driver",
    "stack": "network stack",
    "other": "other",
}
METRICS = {f"profile_{part}_percent": name for part, name in PARTS.items()}


@functools.cache
def _part_of_function(name: str) -> str | None:
    return next((part for part, pattern in _PATTERNS.items() if pattern.match(name)), None)


def part_of(stack: str) -> str:
    """Names the part of the kernel that a stack was in. `stack` is `program;caller;callee`."""
    return next(filter(None, map(_part_of_function, reversed(stack.split(";")[1:]))), "other")


def function_of(stack: str) -> str:
    """Names a stack's innermost function, without what the compiler adds to its name.

    A timer cannot interrupt code that holds a lock with interrupts off, so its samples gather in the
    unlocking. They count for the caller.
    """
    program, *names = stack.split(";")
    name = next(caller for caller in reversed([program, *names]) if "_spin_unlock" not in caller)
    return f"{program} {USER}" if name == USER else name.partition(".")[0]


def busy(folded: Mapping[str, float]) -> dict[str, float]:
    """Gives each stack's share of the time in which a CPU was not idle."""
    kept = {stack: weight for stack, weight in folded.items() if part_of(stack) != IDLE}
    total = sum(kept.values())
    return {stack: weight / total for stack, weight in kept.items()}


def shares(folded: Mapping[str, float]) -> dict[str, float]:
    """Gives the metrics of a profile, or none if it is empty."""
    found: Counter[str] = Counter()
    for stack, share in busy(folded).items():
        found.update({part_of(stack): share})
    return {f"profile_{part}_percent": 100.0 * found[part] for part in PARTS} if found else {}
