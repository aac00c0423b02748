# shellcheck shell=bash
# PERF SAMPLES_A_SECOND MOST_HZ: records all CPUs, and prints the kernel's stacks in perf's folded form.
# Each line of input but "the end" moves the profile's start to that moment. If input closes first, nothing is left.
perf=$1 hz=$(($2 / $(nproc --all) + 1)) most_hz=$3
export LC_ALL=C
folder=$(mktemp -d) && cd "$folder" || exit
trap 'rm -r "$folder"' EXIT

# shellcheck disable=SC2016
"$perf" record --quiet --output data --all-cpus -g --kernel-callchains --freq $((hz < most_hz ? hz : most_hz)) \
    --clockid monotonic --no-buildid --no-buildid-cache --no-bpf-event -- bash -c '
    until [ "$edge" = "the end" ]; do
        read -r start _ </proc/uptime
        echo noted
        read -r edge || exit
    done
    read -r stop _ </proc/uptime
    echo "$start,$stop" >span
    echo noted' || exit
[ -e span ] || exit
"$perf" report --input data --stdio --quiet --time "$(<span)" --no-children --no-inline --fields period,comm \
    --call-graph folded,0,caller,function,period
