"""A point's settings on one host: MTU, ring, offloads, cores, drops and the like. Set, then read back."""

from collections.abc import Mapping
from dataclasses import dataclass

from iommulab.controls import cores, drops, page_pool, state, steering
from iommulab.hosts import queues
from iommulab.hosts.facts import LINK_SCRIPT, HostFacts, cpu_listing
from iommulab.model.variables import Variables
from iommulab.remote.shell import Shell
from iommulab.support.errors import MismatchError, NotMeasurableError

_SHORT_NAMES = {"large-receive-offload": "lro", "tcp-segmentation-offload": "tso"}
_CARRIER_SECONDS = 30


@dataclass(frozen=True)
class Settings:
    mtu: int
    features: dict[str, bool]
    cpus: list[int]
    spread_interrupts: bool  # over `cpus`; otherwise they stay where the boot put them
    rx_ring: int | None  # None: as the boot had it, though a driver may round that for the MTU
    restart: bool
    counting: bool | None
    page_pool: bool | None  # None: as the driver likes
    adds_xdp: bool
    drop_one_in: int | None
    queues: int | None = None  # None: as many as the boot had


class HostSettings:
    """Whatever a point leaves unset goes back to how the boot had it, so no point inherits from another."""

    def __init__(self, shell: Shell, facts: HostFacts, stays_near: bool = False) -> None:
        """With `stays_near`, a point that sets no CORES has those of the NIC's NUMA node, and not all."""
        self._shell, self._facts, self._stays_near = shell, facts, stays_near
        self._nic_name = f"{facts.driver.get('driver', 'the NIC')} on {shell.name}"
        self.at_boot = self.state = self._read(facts.online_cpus)
        self._ring_asked = self.at_boot.rx_ring
        self._added_xdp = False

    def wanted(self, variables: Variables) -> Settings:
        nic, boot = self._nic_name, self.at_boot
        driver = self._facts.driver.get("driver", "")
        mtu = int(variables.get("MTU", boot.mtu))
        if not boot.mtu_range[0] <= mtu <= boot.mtu_range[1]:
            raise NotMeasurableError(f"{nic} takes MTUs from {boot.mtu_range[0]} to {boot.mtu_range[1]}")
        uses_page_pool = variables["PAGE_POOL"] == "on" if "PAGE_POOL" in variables else None
        if adds_xdp := bool(uses_page_pool) and page_pool.needs_xdp(driver, mtu, variables):
            variables = {**variables, "LRO": "off"}
        features: dict[str, bool] = boot.proof()["features"]
        for variable, names in state.OFFLOAD_FEATURES.items():
            present = [feature for feature in names if feature in features]
            if variables.get(variable) == "on":
                usable = [f for f in present if features[f] or not boot.features[f]["fixed"]]
                if not usable:
                    raise NotMeasurableError(f"{nic} has no {variable}")
                # One that is on will do: bnxt refuses LRO for as long as it has rx-gro-hw.
                features[next((f for f in usable if features[f]), usable[0])] = True
            elif variables.get(variable) == "off":
                if any(features[feature] and boot.features[feature]["fixed"] for feature in present):
                    raise NotMeasurableError(f"{nic} cannot turn {variable} off")
                features |= dict.fromkeys(present, False)
        cpus = self._cpus(variables)
        asked = variables.get("RX_RING", 0)
        ring = (boot.largest_rx_ring if asked == "max" else int(asked)) or None
        if ring and ring > (boot.largest_rx_ring or 0):
            limit = (
                f"at most {boot.largest_rx_ring} RX descriptors" if boot.largest_rx_ring else "no ring size"
            )
            raise NotMeasurableError(f"{nic} takes {limit}")
        return Settings(
            mtu,
            features,
            cpus,
            spread_interrupts=any(name in variables for name in ("CORES", "PACKAGES", "QUEUES")),
            rx_ring=ring,
            restart=variables.get("RESTART_NIC") == "on",
            counting=True if boot.lab_report and variables.get("COUNT_DMA") == "on" else boot.counting,
            page_pool=uses_page_pool,
            adds_xdp=adds_xdp,
            drop_one_in=drops.one_in(variables),
            queues=queues.asked(variables, len(cpus), self._facts.most_queues, self._nic_name),
        )

    def apply(self, wanted: Settings) -> None:
        """Change what differs from the last read-back, and prove the result."""
        self._change_queues(wanted)
        commands, features = [], self.state.proof()["features"]
        if self.state.counting != wanted.counting:
            # Now, while the link is idle: this patches the kernel's code.
            commands.append(f"echo {int(bool(wanted.counting))} >{state.LAB_FOLDER}/counting")
        nic, restarts = self._facts.interface, self._restarts(wanted)
        if restarts and self._added_xdp:
            commands.append(page_pool.detach_xdp(nic))
        if restarts:
            # The NIC restarts with the offloads of its boot: started without LRO, QEMU's vmxnet3 drops
            # every frame that needs more than one buffer.
            commands += [*self._switches(features, self.at_boot.proof()["features"]), *restarts]
            features = self.at_boot.proof()["features"]
        commands += self._switches(features, wanted.features)
        # After the restarts, since each makes vmxnet3 forget its program.
        if wanted.adds_xdp and (restarts or not self._added_xdp or not page_pool.is_in_use(self.state)):
            commands.append(page_pool.attach_xdp(nic))
        self._added_xdp = wanted.adds_xdp
        commands += drops.changes(nic, self.state, wanted.drop_one_in)
        if commands or not self.state.has_carrier:
            self.state = self._read(wanted.cpus, "\n".join([*commands, self._await_carrier()]))
        # A network manager takes the address away when the link goes down.
        if self.at_boot.address and not self.state.address:
            self.state = self._read(wanted.cpus, f"{LINK_SCRIPT}\n{self._await_carrier()}")
        # Only now, because a driver that restarts may ask for its interrupts anew.
        moves = steering.changes(self._facts.interface, self._steering(wanted), self.state)
        if moves or self.state.cpus != wanted.cpus:
            self.state = self._read(wanted.cpus, "\n".join(moves))
        self.verify(wanted)

    def read_back(self, wanted: Settings) -> None:
        self.state = self._read(wanted.cpus)

    def verify(self, wanted: Settings) -> None:
        state, found = self.state, self.state.proof()
        comparisons: list[tuple[str, object, object]] = [
            ("boot", self._facts.boot_id, state.boot_id),
            ("IOMMU group type", self.at_boot.group_type, state.group_type),
            ("DMA designs", self.at_boot.lab_report, state.lab_report),
            ("DMA counters", wanted.counting, state.counting),
            ("MTU", wanted.mtu, state.mtu),
            ("RX ring", wanted.rx_ring or state.rx_ring, state.rx_ring),
            ("link", "up", "up" if state.has_carrier else "down"),
            *((name, _word(on), _word(found["features"][name])) for name, on in wanted.features.items()),
            ("test address", self.at_boot.address or state.address, state.address),
            ("queues", wanted.queues or self.at_boot.queues.count, state.queues.count),
            ("cores", wanted.cpus, state.cpus),
            ("packets for each induced drop", wanted.drop_one_in, found["drop_one_in"]),
            ("XDP program", _word(wanted.adds_xdp or self.at_boot.has_xdp), _word(state.has_xdp)),
        ]
        if wanted.spread_interrupts:
            steered = self._steering(wanted)
            comparisons.append(("cores of the NIC's interrupts", steered.interrupts, state.interrupts))
            if wanted.queues:
                comparisons.append(("cores that send on each queue", steered.senders, state.queues.senders))
        for what, asked, actual in comparisons:
            if asked != actual:
                raise MismatchError(f"{what} on {self._shell.name}", asked, actual)
        if wanted.spread_interrupts:
            steering.check_possible(self._facts, state, wanted.queues, self._nic_name)
        page_pool.verify(wanted.page_pool, state, self._nic_name)

    def _cpus(self, variables: Variables) -> list[int]:
        facts = self._facts
        if "CORES" in variables or "PACKAGES" in variables:
            return cores.choose(variables, facts.cpus, facts.near_cpus, self._shell.name)
        near = [cpu for cpu in facts.online_cpus if self._stays_near and cpu in facts.near_cpus]
        return near or facts.online_cpus

    def _change_queues(self, wanted: Settings) -> None:
        """On its own, since a refusal of this is the NIC's limit and no failure."""
        if (count := wanted.queues or self.at_boot.queues.count) == self.state.queues.count:
            return
        change = queues.change(self._facts.interface, self.at_boot.queues, count)
        change = f"taskset -c {cpu_listing(wanted.cpus)} {change}"
        answers = self._shell.query({"refusal": f'said=$({change} 2>&1) || echo "${{said:-refused}}"'})
        self.state = self._read(wanted.cpus, self._await_carrier())
        if wanted.queues and (refusal := " ".join(answers["refusal"].split())):
            raise NotMeasurableError(f"{self._nic_name} refuses to change its queues: {refusal}")

    def _steering(self, wanted: Settings) -> steering.Steering:
        if wanted.spread_interrupts:
            return steering.over(wanted.cpus, wanted.queues, self.at_boot, self.state)
        return steering.as_at_boot(self.at_boot, self.state)

    def _restarts(self, wanted: Settings) -> list[str]:
        nic, commands = self._facts.interface, []
        ring, new_mtu = wanted.rx_ring or self.at_boot.rx_ring, self.state.mtu != wanted.mtu
        if new_mtu:
            commands.append(f"ip link set dev {nic} mtu {wanted.mtu}")
        # vmxnet3 rounds its ring up for each MTU, which would add up from point to point.
        if ring != self._ring_asked or (ring != self.state.rx_ring and (new_mtu or wanted.rx_ring)):
            commands.append(f"ethtool -G {nic} rx {ring} || true")
            self._ring_asked = ring
        if wanted.restart or (self._added_xdp and not wanted.adds_xdp):
            commands += [f"ip link set dev {nic} down", f"ip link set dev {nic} up"]
        # On the point's cores, or their caches would keep half-used pages cut for the last MTU.
        commands = [f"taskset -c {cpu_listing(wanted.cpus)} {command}" for command in commands]
        if wanted.restart and self.at_boot.lab_report:
            commands.append(f"{state.enter_lab_domain(self._facts)} && echo 1 >drain")
        return commands

    def _switches(self, old: Mapping[str, bool], new: Mapping[str, bool]) -> list[str]:
        return [
            f"ethtool -K {self._facts.interface} {_SHORT_NAMES.get(feature, feature)} {_word(on)}"
            for feature, on in new.items()
            if old[feature] != on
        ]

    def _await_carrier(self) -> str:
        return f"""
            until read -r carrier </sys/class/net/{self._facts.interface}/carrier && [ $carrier = 1 ]; do
                [ $SECONDS -lt {_CARRIER_SECONDS} ] || break
                sleep 0.1
            done
        """

    def _read(self, cpus: list[int], first: str = "") -> state.State:
        return state.read(self._shell, self._facts, cpus, first)


def _word(on: bool) -> str:
    return "on" if on else "off"
