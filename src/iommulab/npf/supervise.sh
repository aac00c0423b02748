# shellcheck shell=bash
# FOLDER MARK CPUS SCRIPT: runs the script in a process group of its own, and ends that group when the script
# ends or input closes. Input closes however the controller dies, so nothing is left running on the host.
folder=$1 mark=$2 cpus=$3 command=$4
cd "$folder" || exit
export PATH=$PATH:/usr/sbin:/sbin
exec 3>&2 2>/dev/null
# See point_run.py. Debian's base has no module for clock_gettime, so Perl calls it by its number.
[ "$HOSTTYPE" = x86_64 ] && clock_gettime=228 || clock_gettime=113
exec > >(exec perl -e '
    ($call, $time, $|) = (0 + shift, pack("q2"), 1);
    while (sysread STDIN, $piece, 65536) {
        syscall $call, 1, $time;
        ($seconds, $nanoseconds) = unpack "q2", $time;
        printf "\035%d.%06d\035%s", $seconds, $nanoseconds / 1000, $piece;
    }' "$clock_gettime" 3>&-)
set -m
(
    export "$mark=$folder"
    exec ${cpus:+taskset -c "$cpus"} bash -c "$command"
) </dev/null 2>&3 3>&- &
job=$!
{
    read -r _
    kill -TERM -- -$job
    sleep 2
    kill -KILL -- -$job
} <&0 >/dev/null 3>&- &
watcher=$!
wait $job
status=$?
kill -KILL -- -$job -$watcher
# This tells a script that exits with ssh's own status from a lost connection.
[ $status != 255 ] || printf '\36' >&3
exit $status
