# shellcheck shell=bash
# Runs a short loop on every core, and prints their number and when the loops began and ended.
# Counting cores would not do: a guest's may be emulated, and a container's rationed.
began=$EPOCHREALTIME
for _ in $(seq "$(nproc)"); do
    (for ((turn = 0; turn < 50000; turn++)); do :; done) &
done
wait
echo "$(nproc) $began $EPOCHREALTIME"
