# shellcheck shell=bash
# FILE PATIENCE OWNER SILENCE: takes the lock and prints an empty line, or else prints who has it.
# A controller that loses power closes nothing, so the host also lets go after SILENCE seconds without input.
file=$1 patience=$2 owner=$3 silence=$4
# The last holder removes the file, which may be the one that was awaited.
until [ /proc/self/fd/9 -ef "$file" ]; do
    exec 9>>"$file"
    if ! flock --wait "$patience" 9; then
        printf '%s\n' "$(cat "$file")"
        exit
    fi
done
echo "$owner" >"$file"
echo
while read -r -t "$silence" _; do :; done
rm -f "$file"
