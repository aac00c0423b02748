# shellcheck shell=bash
# COMMAND: runs it until input closes, which it does however the controller dies.
# pcm-iio frees the counters on SIGTERM.
export LC_ALL=C
eval "$1 </dev/null 2>&1 &"
job=$!
{
    read -r _
    kill $job
} <&0 >/dev/null 2>&1 &
wait $job
