# shellcheck shell=bash
# INTERFACE: prints each sending queue's number, and the mask of the CPUs that use it.
for queue in "/sys/class/net/$1"/queues/tx-*; do
    if read -r mask 2>/dev/null <"$queue/xps_cpus"; then echo "${queue##*-} $mask"; fi
done
