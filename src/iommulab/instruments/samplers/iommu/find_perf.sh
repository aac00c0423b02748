# shellcheck shell=bash
# Prints the first perf that runs. Ubuntu's is a wrapper that refuses a kernel which is not Ubuntu's.
for perf in $(command -v perf) /usr/lib/linux-tools/*/perf; do
    if "$perf" --version >/dev/null 2>&1; then
        echo "$perf"
        break
    fi
done
