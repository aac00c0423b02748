"""All that can be read of a stand-in: its files, the kernel's settings, its network and what runs on it.

Nothing here knows what iommulab changes. It lists only what a running system changes by itself.
"""

import re

# The values of these are on the same line, after a tab.
_BY_KEY = {
    # Checksumming /usr would take minutes, and writing a file changes its time.
    "file": r"""find / /run -xdev \( -path /usr -o -path /srv \) -prune -o -printf '%p\t%y %m %U %G %l\n'
        find /usr /srv -type d -printf '%p\t%m %U %G\n' -o -printf '%p\t%y %m %U %G %s %T@ %l\n'""",
    "content": r"""find / /run -xdev \( -path /usr -o -path /srv -o -path /var/log \) -prune -o \
        -type f -print0 | xargs -0 cksum | sed -E 's/^([0-9]+ [0-9]+) (.*)/\2\t\1/'""",
    "setting": r"""find /proc/sys /proc/irq /sys \( -path /sys/kernel/debug -o -path /sys/kernel/tracing \
        -o -path /sys/fs/cgroup -o -path /sys/kernel/slab \) -prune -o -type f -perm -600 \
        ! -name config ! -name rom ! -name 'resource*' ! -name uevent -print0 |
        xargs -0 grep -IsZ -m1 '' | tr '\0' '\t'""",
}
_BY_LINE = {
    "kernel": "uname -a; cat /proc/cmdline; cut -d' ' -f1 /proc/modules; cut -d' ' -f1-4 /proc/mounts",
    "device": r"find /sys/bus/*/drivers -mindepth 2 -maxdepth 2 -type l",
    # An interface gets a new number with each driver that is bound to it.
    "network": """{ ip -o -d link; ip -o address; } | cut -d: -f2-
        ip route show table all; ip rule; nft --stateless list ruleset""",
    "interface": """for nic in $(ls /sys/class/net); do {
        for option in '' -a -c -g -k -l -n -x --show-fec --show-priv-flags; do ethtool $option $nic; done
        tc qdisc show dev $nic; for way in ingress egress; do tc filter show dev $nic $way; done
        } 2>&1 | sed "s/^/$nic /"; done""",
    "unit": "systemctl list-units --plain --no-legend --type=service,timer,socket | awk '{ print $1, $3 }'",
    "process": "ps -N --ppid 2 --pid 2 -o comm=",
}
_BY_ITSELF = re.compile(
    r"""/var/log/ | /var/cache/apt/ | random-seed | systemd-private- | pipe_ino= | ns_last_pid
    | /run/(log|udev|user|utmp|\w+\.pid|systemd/(journal|netif|sessions|transient|units|users)) \b
    | /proc/sys/vm/\w+_kbytes | cursor_blink | byte_queue_limits | udev-worker""",
    re.VERBOSE,
)


def of(hosts):
    """Gives each fact's value, by the host's role and the fact's name."""
    found = {}
    for role, host in hosts.items():
        host.run("systemctl is-system-running --wait || true", timeout=300)
        for kind, command in (_BY_KEY | _BY_LINE).items():
            for line in host.run(f"set +e; {command}; true", root=True, timeout=600).splitlines():
                name, _, value = line.partition("\t") if kind in _BY_KEY else (line, "", "")
                if not _BY_ITSELF.search(key := f"{kind} {name}"):
                    found[role, key] = value
    return found


def differences(before, after):
    keys = sorted(before.keys() | after.keys())
    return {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}
