# shellcheck shell=bash
# Prints the interfaces that carry this SSH session: those of the way back and of the address that was
# reached, down through bonds, VLANs and bridges.
below() {
    echo "$1"
    for lower in "/sys/class/net/$1"/lower_*; do
        [ ! -e "$lower" ] || below "${lower##*/lower_}"
    done
}
read -r client _ server _ <<<"$SSH_CONNECTION"
way_back=$(ip -o route get "$client" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).*/\1/p')
reached=$(ip -o address show to "$server" 2>/dev/null | cut -d' ' -f2)
for interface in $way_back $reached; do below "$interface"; done
