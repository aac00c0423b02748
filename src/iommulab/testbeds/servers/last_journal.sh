# shellcheck shell=bash
# TOKEN: prints the end of the last boot's journal, if that boot had this token on its command line.
if journalctl --boot -1 --dmesg --quiet 2>/dev/null | grep -qF "$1"; then
    journalctl --boot -1 --lines 300 --no-pager --no-hostname
fi
