# shellcheck shell=bash
# REPORT PATIENCE: waits for so many seconds at most, until a worker has filled a NIC's pools of huge pages.
deadline=$((SECONDS + $2))
until grep -qx 'pool_shortfall 0' "$1" || [ $SECONDS -ge $deadline ]; do
    sleep 0.2
done
