# shellcheck shell=bash
# INTERFACE PATIENCE: waits for its carrier, until this shell has run for PATIENCE seconds.
until read -r carrier <"/sys/class/net/$1/carrier" && [ "$carrier" = 1 ]; do
    [ $SECONDS -lt "$2" ] || break
    sleep 0.1
done
