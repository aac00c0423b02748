# shellcheck shell=bash
# MARK: makes the scripts' folder and prints it. For each line of input, it ends the processes that have
# MARK in their environment. It clears up when input closes, which it does however the controller dies.
mark=$1
trap '' HUP PIPE
marked() { grep -lz "^$mark=$1" /proc/[0-9]*/environ 2>/dev/null; }
sweep() {
    # Scripts that are being ended have time for their traps.
    for _ in {1..15}; do
        [ -n "$(marked "$1")" ] || return 0
        sleep 0.2
    done
    for _ in 1 2 3; do
        for found in $(marked "$1"); do kill -KILL "${found//[^0-9]/}" 2>/dev/null; done
    done
    return 1
}

# The last keeper may have died with its host, or not know of a break in the network.
sweep ''
for old in "${TMPDIR:-/tmp}"/iommulab.*; do
    [ ! -O "$old/.$mark" ] || rm -rf --one-file-system "$old"
done

folder=$(mktemp -d -t iommulab.XXXXXXXX) || exit
: >"$folder/.$mark" || exit
chown "${SUDO_UID:-$UID}" "$folder"
echo "$folder"
while read -r _; do
    if sweep "$folder"; then echo none; else echo some; fi
done
sweep "$folder"
rm -rf --one-file-system "$folder"
