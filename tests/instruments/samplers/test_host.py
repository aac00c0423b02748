import re
import subprocess

from helpers import ROOT, write

from iommulab.npf.executor import MOST_OUTPUT_BYTES
from iommulab.parsers import host_sampler


def test_the_samples_of_512_cpus_fit_the_limit_for_600_seconds(tmp_path):
    """The shipped script, on a made-up /proc after a year of work, at its shortest period on servers."""
    rows = "".join(f"cpu{cpu} {' '.join(10 * ['3000000000'])}\n" for cpu in ["", *range(512)])
    write(tmp_path / "stat", f"{rows}intr 1\n")
    write(tmp_path / "status", "Cpus_allowed_list:\t0-511\n")
    script = (ROOT / "npf-scripts/counters/host.npf").read_text().partition("autokill=false\n")[2]
    script = re.sub(r"/proc/(?:self/)?(stat|status)\b", r"\1", script.partition("own_drops 'before'")[0])
    script = script.replace("${dut:0:ifname}", "lo") + "END\n"
    sample = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True)

    (taken,) = host_sampler.parse(sample, [0.0] * sample.count("\n"), range(512))
    assert taken.counters["cpu_ticks"] == 512 * 8 * 3_000_000_000
    assert 600 / 0.25 * len(sample) < MOST_OUTPUT_BYTES / 4
