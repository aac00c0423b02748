# shellcheck shell=bash
# Runs each request, which is a length and then a script. Both streams end the answer with \37 and a status.
while read -r length && read -r -N "$length" request; do
    (
        SECONDS=0
        eval "$request"
    ) </dev/null
    printf '\37%d\n' $?
    printf '\37%d\n' 0 >&2
done
