# A server's kernel keeps the modules that the DUT has loaded, and these, which a campaign loads later.
always:
  - msr # pcm-iio
  - vfio_iommu_type1 # DPDK
  - vfio_pci
  - act_gact # DROP_PERCENT
  - cls_matchall
  - sch_ingress
  - nfsv4 # the oltp workload
  # The EFI system partition, which may be mounted only on demand.
  - nls_ascii
  - nls_cp437
  - nls_iso8859_1
  - nls_utf8
  - vfat
# Each of these lists only where the DUT has the module that names it.
beside:
  mlx5_core: [ib_uverbs, mlx5_ib] # DPDK drives mlx5 through them
