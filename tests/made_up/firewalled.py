"""Run in a new network namespace: sets a firewall up, opens it for the loopback, and puts it back."""

import json
import socket
import subprocess
import sys

from made_up import role_modules

(firewall,) = role_modules.load("firewall")


def observe():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        client.settimeout(0.5)
        is_open = client.connect_ex(server.getsockname()) == 0
    rules = subprocess.check_output("nft --stateless list ruleset", shell=True, text=True)
    return {"is_open": is_open, "rules": rules}


subprocess.run(f"ip link set lo up && {sys.argv[1]}", shell=True, check=True)
group, seen = firewall.group("lo"), [observe()]
found = group.read()
for wanted in (firewall.opened(found), firewall.opened(found), found):
    assert group.apply(wanted)[1] == {}
    seen.append(observe())
print(json.dumps(seen))
