# Shipped scripts whose words have changed since release 0.1, though what they measure has not.
# A point's identity takes `was` for a script whose digest is `now`. A further edit changes that digest, and so
# makes the points new, unless you put the new digest here. Adding an `echo ASKED` line needs no row.
---
- script: counters/host.npf, host-sampler
  now: '24f8468acdae9eb8'
  was: |-
    # Builtins only: a fork for each sample would show in the CPU time of an emulated DUT.
    exec {never}<> <(:)
    while :; do
        sample="sample $EPOCHREALTIME"
        read -r -d '' stat </proc/stat
        sample+=$'\n'${stat%%$'\n'intr*}
        for counter in rx_bytes rx_packets tx_bytes tx_packets rx_dropped rx_missed_errors tx_dropped; do
            read -r count </sys/class/net/${dut:0:ifname}/statistics/$counter && sample+=$'\n'"$counter $count"
        done
        read -r -d '' vmstat </proc/vmstat
        [[ $vmstat =~ nr_iommu_pages\ [0-9]+ ]] && sample+=$'\n'$BASH_REMATCH
        echo "$sample"$'\n'end
        read -r -t $SAMPLE_PERIOD -u $never
    done
- script: counters/dma.npf, dma-sampler
  now: 'e765a6d8aab586e3'
  was: |-
    exec {never}<> <(:)
    # Mainline's modes have no counters, and no sample is printed.
    cd -P /sys/bus/pci/devices/${dut:0:pci}/iommu_group 2>/dev/null &&
        cd /sys/kernel/debug/iommu_lab/${PWD##*/} 2>/dev/null || read -r -u $never
    echo reset >counters
    cat variant
    while :; do
        taken=$EPOCHREALTIME
        # One read, so that all values are of one moment.
        read -r -N 65536 counters <counters
        echo "sample $taken"$'\n'"$counters"end
        read -r -t $SAMPLE_PERIOD -u $never
    done
- script: workloads/iperf2-rx.npf, iperf2
  now: 'd7ae28d10227d4cb'
  was: |-
    iperf --server --bind ${dut:0:ip} --parallel $STREAMS --len 128K --format b |
        sed -u -e '/^Server listening/a EVENT listening' \
            -e '/connected with/a EVENT measure_start' -e '/Interval/a EVENT measure_stop'
- script: workloads/iperf2-rx.npf, sender
  now: 'c09304c1780d5de3'
  was: |-
    # --bandwidth is for each stream. iperf exits 0 when a connection fails, so sed fails for it.
    iperf --client ${dut:0:ip} --parallel $STREAMS --time $DURATION --len 128K --format b \
        --bandwidth $(( int($LINK_BPS * $RATE / 100 / $STREAMS) )) 2>&1 | sed '/connect failed/q1'
- script: workloads/iperf2-tx.npf, iperf2
  now: '690a1983c56f9681'
  was: |-
    iperf --server --bind ${generator:0:ip} --parallel $STREAMS --len 128K --format b |
        sed -u -e '/^Server listening/a EVENT listening' \
            -e '/connected with/a EVENT measure_start' -e '/Interval/a EVENT measure_stop'
- script: workloads/iperf2-tx.npf, sender
  now: '6137a42fd876039e'
  was: |-
    # --bandwidth is for each stream. iperf exits 0 when a connection fails, so sed fails for it.
    iperf --client ${generator:0:ip} --parallel $STREAMS --time $DURATION --len 128K --format b \
        --bandwidth $(( int($LINK_BPS * $RATE / 100 / $STREAMS) )) 2>&1 | sed '/connect failed/q1'
- script: workloads/oltp.npf, storage
  now: '01a7274317216155'
  was: |-
    exec unshare --mount bash -s <<'SCRIPT'
    . ./oltp.sh
    prepared=/var/cache/iommulab/oltp-${ROWS}.tar
    if [ ! -e $prepared ]; then
        mkdir data/sbtest
        start_mariadb --innodb-flush-method=fsync --innodb-fast-shutdown=0
        oltp prepare >&2
        kill $mariadb
        wait $mariadb
        mkdir -p /var/cache/iommulab
        tar -cf $prepared.part --owner nobody --group nogroup data
        sync $prepared.part
        mv $prepared.part $prepared
    fi
    tar -xf $prepared

    # The host's own list of exports is hidden, and never changed.
    modprobe nfsd
    mkdir pipes
    mount -n -t tmpfs state /var/lib/nfs
    mount -n -t nfsd nfsd /proc/fs/nfsd 2>/dev/null || [ -e /proc/fs/nfsd/threads ]
    mount -n -t rpc_pipefs pipes pipes
    [ $(</proc/fs/nfsd/threads) = 0 ] || { echo "the generator serves NFS already" >&2; exit 1; }
    trap 'echo 0 >/proc/fs/nfsd/threads' EXIT
    : >/var/lib/nfs/etab
    exportfs -i -o rw,sync,all_squash,no_subtree_check,fsid=0 "${dut:0:ip}:$PWD/data"
    rpc.mountd --foreground --no-tcp --no-udp &
    mountd=$!
    # From its empty records the kernel learns that no client has state to reclaim, and skips the 90 s of grace.
    # It must be watching for the kernel's pipe by then.
    nfsdcld --foreground --pipefsdir "$PWD/pipes" --storagedir /var/lib/nfs/nfsdcld &
    until grep -qs ^inotify /proc/$!/fdinfo/*; do
        kill -0 $!
        sleep 0.05
    done
    rpc.nfsd --host ${generator:0:ip} --port 12049 --no-udp --no-nfs-version 3 --nfs-version 4.0 8
    echo EVENT exported
    wait $mountd
    SCRIPT
- script: counters/host.npf and counters/dma.npf, their late variables
  now: 'ae621b8f34be23d6'
  was: |-
    SAMPLE_PERIOD?=0.25
    paper:SAMPLE_PERIOD=1
