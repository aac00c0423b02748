"""A synthetic NIC, which behaves as Linux 6.12's drivers do by their source.

As a program, `nic.py ROOT TOOL ARGUMENT..` makes the changes of ethtool, ip and the link's script.
"""

import json
import shutil
import sys
from pathlib import Path

NAME, PCI, ADDRESS = "ens1", "0000:17:00.0", "10.99.0.1"
DEVICE = f"sys/bus/pci/devices/{PCI}"
_FIRST_IRQ = 40


def vectors(nic):
    """The handlers' names, in the device's order."""
    queues = range(nic["queues"])
    if nic["driver"] == "mlx5_core":
        return [f"mlx5_async0@pci:{PCI}", *(f"mlx5_comp{n}@pci:{PCI}" for n in range(nic["most"]))]
    if nic["driver"] == "ice":
        return [f"ice-{PCI}:misc", f"ice-{PCI}:ctrl-TxRx-0", *(f"ice-{NAME}-TxRx-{n}" for n in queues)]
    if nic["driver"] == "bnxt_en":
        return [f"{NAME}-TxRx-{n}" for n in queues]
    if nic["driver"] == "igb" and nic["queues"] > nic["most"] // 2:
        return [NAME, *(f"{NAME}-TxRx-{n}" for n in queues)]
    if nic["driver"] == "igb":
        return [NAME, *(f"{NAME}-{way}-{n}" for way in ("rx", "tx") for n in queues)]
    if nic["driver"] == "e1000e":
        return [f"{NAME}-rx-0", f"{NAME}-tx-0", NAME]
    return [f"vector@{PCI}" for _ in queues]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{content}\n")


def open_queues(root, nic):
    """With new interrupt numbers, all on CPU 0, and no senders."""
    queues = root / f"sys/class/net/{NAME}/queues"
    for folder in (root / "sys/kernel/irq", root / "proc/irq", root / DEVICE / "msi_irqs", queues):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    nic["opened"] = nic.get("opened", 0) + 1
    for irq, name in enumerate(vectors(nic), _FIRST_IRQ + nic["opened"]):
        put(root / DEVICE / f"msi_irqs/{irq}", "msix")
        put(root / f"sys/kernel/irq/{irq}/actions", name)
        put(root / f"proc/irq/{irq}/smp_affinity_list", 0)
        (root / f"proc/irq/{irq}/effective_affinity_list").symlink_to("smp_affinity_list")
    for queue in range(nic["queues"]):
        (queues / f"rx-{queue}").mkdir()
        put(queues / f"tx-{queue}/xps_cpus", "00000000")


def save(root, nic):
    """With the answer to each question as a file, since starting Python for each would be slow."""
    put(root / "nic.json", json.dumps(nic))
    link = {"flags": ["UP", "LOWER_UP"], "mtu": nic["mtu"], "stats64": {"rx": {"bytes": 0}}}
    answers = {
        "ip": json.dumps([link | {"addr_info": [{"local": address} for address in nic["addresses"]]}]),
        "ethtool-i": f"driver: {nic['driver']}",
        "ethtool-k": "\n".join(f"{name}: {'on' if on else 'off'}" for name, on in nic["features"].items()),
    }
    if nic["most"] > 1:
        counts = {"Pre-set maximums": nic["most"], "Current hardware settings": nic["queues"]}
        answers["ethtool-l"] = "\n".join(
            f"{heading}:\nRX:\t\tn/a\nTX:\t\tn/a\nOther:\t\t1\nCombined:\t{count}"
            for heading, count in counts.items()
        )
    if spread := nic.get("rss", nic["queues"]):
        rows = (
            f"{row:5}: " + "".join(f" {(row + column) % spread:5}" for column in range(8))
            for row in range(0, 128, 8)
        )
        heading = f"RX flow hash indirection table for {NAME} with {nic['queues']} RX ring(s):"
        answers["ethtool-x"] = "\n".join([heading, *rows, "RSS hash key:", "12:34:56:78"])
    for question, answer in answers.items():
        put(root / "answers" / question, answer)


def ethtool(root, nic, option, _, key, value):
    if option == "-K":
        features = nic["features"]
        features[{"lro": "large-receive-offload"}.get(key, key)] = value == "on"
        if features["rx-gro-hw"] and features["large-receive-offload"]:
            sys.exit("Could not change any device features")
    elif nic.get("has_rdma"):
        sys.exit("netlink error: Device or resource busy")
    else:
        assert (option, key) == ("-L", "combined")
        nic["queues"] = int(value)
        open_queues(root, nic)


def ip(root, nic, *words):
    if "mtu" in words:
        nic["mtu"] = int(words[-1])
    if nic.get("is_managed"):
        nic["addresses"] = []


def link_up(root, nic):
    print(NAME)
    if not nic.get("loses_address_at_once"):
        nic["addresses"] = [ADDRESS]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    state = json.loads((folder / "nic.json").read_text())
    {"ethtool": ethtool, "ip": ip, "link-up": link_up}[sys.argv[2]](folder, state, *sys.argv[3:])
    save(folder, state)
