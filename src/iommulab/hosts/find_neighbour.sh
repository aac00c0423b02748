# shellcheck shell=bash
# ADDRESS INTERFACE PATIENCE: has the kernel ask by ARP who has the address, and prints the answer, if any.
address=$1 interface=$2 patience=$3
discard_port=9
ip neighbour flush to "$address" dev "$interface"
until ip neighbour show to "$address" dev "$interface" | grep lladdr || [ $SECONDS -gt "$patience" ]; do
    echo 2>/dev/null >"/dev/udp/$address/$discard_port"
    sleep "${pause:-0.02}" # a link that is up answers at once
    pause=0.25
done
