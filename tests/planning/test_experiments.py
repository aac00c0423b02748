import re
import subprocess
import sys

import pytest
from helpers import ROOT, cli, write

from iommulab.instruments.variables.overrides import parse_overrides
from iommulab.planning import experiments
from iommulab.support.errors import InputError

SCRIPT = "%script@dut\necho RESULT 1\n"


def load(npf, path, scale="quick", overrides=()):
    files = experiments.find([str(path)])
    return experiments.load(npf, files, scale, parse_overrides(overrides))[0]


def values(experiment, name):
    return list(dict.fromkeys(point[name] for point in experiment.points))


@pytest.mark.parametrize("name", experiments.shipped())
def test_shipped_experiments_grow_with_the_scale(npf, name):
    smoke, quick, paper = (load(npf, name, scale) for scale in ("smoke", "quick", "paper"))
    assert len(smoke.points) <= len(quick.points) <= len(paper.points)
    assert not any(scale.description.overruled for scale in (smoke, quick, paper))
    is_long = name == "peerj23/shuffling"
    assert (smoke.repetitions, quick.repetitions) == (1, 3)
    assert paper.repetitions == (1 if is_long or paper.points[0].get("WORKLOAD_ITERATIONS", 1) >= 100 else 5)
    if name.startswith("peerj23"):
        assert values(paper, "DURATION") == [600 if is_long else 60]
        assert paper.values.get("STREAMS", [384]) == [384]


def test_stock_npf_expands_the_shipped_scripts_where_they_lie(npf, tmp_path):
    program = """
import sys
from iommulab.npf.loading import Test, options
for path in sys.argv[1:]:
    print(len(Test(path, options(), tags=["quick"]).variables.expand()))
"""
    shipped = experiments.shipped()
    counts = subprocess.check_output(
        [sys.executable, "-c", program, *shipped.values()], cwd=tmp_path, text=True
    )
    assert list(map(int, counts.split())) == [len(load(npf, name).description.points) for name in shipped]


def test_names_find_shipped_experiments():
    assert list(experiments.find(["rate"])) == ["peerj23/rate"]
    assert list(experiments.find(["mainline", "mainline/modes"])) == ["mainline/cores", "mainline/modes"]
    halves = [name.split("/")[1] for name in experiments.shipped()]
    assert len(set(halves)) == len(halves)  # or a script that names one would come to run two
    with pytest.raises(InputError, match="did you mean 'modes'"):
        experiments.find(["mdoes"])


def test_set_replaces_a_sweep_and_one_of_two_covariables(npf):
    mtu = load(npf, "mtu", overrides=["MTU=1500", "VARIANT=STRICT", "DURATION=5", "TSO=true"])
    assert [(p["VARIANT"], p["MTU"], p["RATE"], p["DURATION"], p["TSO"]) for p in mtu.points] == [
        ("strict", 1500, 100, 5, "on"),
        ("strict", 1500, 50, 5, "on"),
    ]


def test_a_script_without_a_variant_measures_the_host_as_it_is(npf, tmp_path):
    mine = load(npf, write(tmp_path / "own.npf", f"%config\nn_runs=7\n{SCRIPT}"))
    assert mine.points == [{"VARIANT": "current", "KERNEL": "current", "SETTING": "native"}]
    assert (mine.name, mine.repetitions) == ("own", 7)


def test_the_digest_follows_what_runs_and_not_the_sweep(npf, tmp_path):
    def digest(name, sweep, included):
        write(tmp_path / name / "part.npf", f"%script@generator\n{included}\n")
        script = write(tmp_path / name / "e.npf", f"%variables\nA={sweep}\n%include part.npf\n{SCRIPT}")
        return load(npf, script).description.digest

    assert digest("a", "{1,2}", "true") == digest("b", "{1,2,3}", "true") != digest("c", "{1,2}", "false")


@pytest.mark.parametrize(
    ("declared", "on_the_line", "options", "durations", "is_overruled"),
    [
        ("DURATION=60", "", [], [2], True),
        ("DURATION={2,60}", "", [], [2], True),
        ("{\nDURATION={2,60}\nA={1,2}\n}", "", [], [2], True),
        ("DURATION=2", "", [], [2], False),
        ("paper:DURATION=30", "", [], [2], False),
        ("A=1", "DURATION=60", [], [60], False),
        ("DURATION=60", "", ["DURATION=9"], [9], False),
    ],
)
def test_a_variable_that_an_include_overrules_is_named(
    npf, tmp_path, declared, on_the_line, options, durations, is_overruled
):
    script = write(
        tmp_path / "e.npf", f"%variables\n{declared}\n%include workloads/iperf2-rx.npf {on_the_line}\n"
    )
    loaded = load(npf, script, overrides=options)
    assert values(loaded, "DURATION") == durations
    assert loaded.description.overruled == ({"DURATION"} if is_overruled else set())


def test_plan_warns_of_an_overruled_variable_and_goes_on(tmp_path):
    script = write(tmp_path / "e.npf", "%variables\nDURATION=60\n%include workloads/iperf2-rx.npf\n")
    outcome = cli("plan", script)
    assert outcome.code == 0
    assert "e.npf:2: DURATION has no effect" in outcome.err


def test_a_script_as_people_save_it_reads_the_same(npf, tmp_path):
    tidy = load(npf, write(tmp_path / "tidy.npf", f"%variables\nVARIANT={{off,lazy}}\nLRO=on\n{SCRIPT}"))
    untidy = tmp_path / "my scripts/untidy.npf"
    untidy.parent.mkdir()
    content = f"// größe\n%variables \n\tVARIANT = {{off, lazy}}\t// both\nLRO=ON  \n{SCRIPT}"
    untidy.write_bytes(content.replace("\n", "\r\n").encode("utf-8-sig"))
    loaded = load(npf, untidy)
    assert (loaded.points, loaded.description.digest) == (tidy.points, tidy.description.digest)


def test_every_spelling_of_a_switch_means_the_same(npf, tmp_path):
    def read(on, off):
        script = f"%variables\nLRO={on}\nTSO={off}\n%script@dut autokill={off}\ntrue\n"
        loaded = load(npf, write(tmp_path / f"{on}{off}/e.npf", script))
        return loaded.points, loaded.description.digest

    assert read("on", "off") == read("ON", "OFF") == read("true", "false") != read("off", "on")


def test_too_many_runs_are_refused_before_any_point_is_made(npf, tmp_path):
    # Its points are wrong too, which only their expansion would show.
    path = write(tmp_path / "e.npf", f"%config\nn_runs=20\n%variables\nMTU=[1-60000]\n{SCRIPT}")
    with pytest.raises(InputError, match="1,200,000 runs; the limit is 1,000,000"):
        load(npf, path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"%variables\nVARIANT=lazzy\n{SCRIPT}", "did you mean 'lazy'"),
        (f"%variables\nMTU=0\n{SCRIPT}", "MTU is '0'"),
        (f"%variables\nmtu=9000\n{SCRIPT}", "capitals"),
        (f"%variables\nVARAINT={{off,lazy}}\n{SCRIPT}", "did you mean 'VARIANT'"),
        (f"%variables\nA=[1-100000]\nB=[1-100000]\n{SCRIPT}", "limit"),
        (f"%variables\nA=[1-5#0]\n{SCRIPT}", "impossible"),
        (f"%variables\nA=[1*8#1]\n{SCRIPT}", "impossible"),
        (f"%info\nhello\n%varaibles\n{SCRIPT}", r"bad\.npf:3: .*did you mean 'variables'"),
        (f"%variables\nA=[1-99999999999999999999]\nB=EXPAND($A)\n{SCRIPT}", "limit"),
        (f"%variables\n{{\nA=[1-9999999999]\nB={{1,2}}\n}}\n{SCRIPT}", "limit"),
        (f"%variables\nA=1\npapr:A=2\n{SCRIPT}", r"bad\.npf:3: .*did you mean 'paper'"),
        (f"%variables\nA=1\nLRO=maybe\n{SCRIPT}", r"bad\.npf:3: LRO is 'maybe'"),
        (f"%config\ntimeuot=5\n{SCRIPT}", r"bad\.npf:2: .*did you mean 'timeout'"),
        (f"%config\ntimeout=soon\n{SCRIPT}", r"bad\.npf:2: timeout is 'soon'"),
        ("%script@dut waitfro=ready\ntrue\n", r"bad\.npf:1: .*did you mean 'waitfor'"),
        ("%script@server\ntrue\n", "unknown role 'server'"),
        (f"%require\n#@client\ntrue\n{SCRIPT}", "unknown role 'client'"),
        ("%script@dut\nping ${client:0:ip}\n", "unknown role 'client'"),
        ("%script@dut\nping ${generator:1:ip}\n", "only NIC 0"),
        (f"%include counters/hots.npf\n{SCRIPT}", "did you mean 'counters/host.npf'"),
        ("", "no %script"),
    ],
)
def test_a_bad_script_is_refused_with_its_name_and_the_cause(npf, tmp_path, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(npf, write(tmp_path / "bad.npf", content))
    assert "bad.npf" in str(refusal.value)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("STREAM=2", "did you mean 'STREAMS'"),
        ("X=$(reboot)", "only letters"),
        ("X=a;b", "only letters"),
        ("LRO=maybe", "on or off"),
        ("MTU", "NAME=VALUE"),
    ],
)
def test_a_bad_override_is_refused(npf, option, message):
    with pytest.raises(InputError, match=message):
        load(npf, "modes", overrides=[option])


def test_npf_reads_each_shipped_expression_whole():
    """It ends one at the first two closing brackets, and puts None for what it cannot read."""
    for file in (ROOT / "npf-scripts").rglob("*.npf"):
        for expression in re.findall(r"\$\(\((.*?)\)\)", file.read_text()):
            assert expression.count("(") == expression.count(")"), f"{file.name}: {expression}"


def test_a_script_is_read_as_utf_8_under_any_locale(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    outcome = cli("plan", write(tmp_path / "e.npf", f"%info\nIn µs.\n{SCRIPT}"))
    assert outcome.code == 0, outcome.err


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("5.1,5.10,007,7,1e3,9876e54", [5.1, "5.10", "007", 7, "1e3", "9876e54"]),
        ("5.10", ["5.10"]),
        ("0.5,1.0,-2", [0.5, 1.0, -2]),
        ("1,1.0", [1, "1.0"]),
        ("nan,1e999,1_0,12345678901234567891", ["nan", "1e999", "1_0", "12345678901234567891"]),
        ("7,next", ["7", "next"]),
    ],
)
def test_a_value_stays_as_typed_under_variables_and_after_set(npf, tmp_path, typed, stored):
    listed = f"{{{typed}}}" if "," in typed else typed
    declared = load(npf, write(tmp_path / "a.npf", f"%variables\nV={listed}\n{SCRIPT}"))
    given = load(npf, write(tmp_path / "b.npf", f"%variables\nV=0\n{SCRIPT}"), overrides=[f"V={typed}"])
    assert repr(values(declared, "V")) == repr(values(given, "V")) == repr(stored)


def test_a_variable_that_iommulab_knows_has_one_spelling(npf, tmp_path):
    path = write(tmp_path / "e.npf", f"%config\ntimeout=1.50\n%variables\nDURATION=2.50\nMTU=9e3\n{SCRIPT}")
    assert {"DURATION": 2.5, "MTU": 9000}.items() <= load(npf, path).points[0].items()


def test_set_gives_a_script_s_own_rate_what_variables_would(npf, tmp_path):
    path = write(tmp_path / "e.npf", f"%variables\nRATE=2000\n{SCRIPT}")
    assert values(load(npf, path, overrides=["RATE=40000"]), "RATE") == [40000]
    with pytest.raises(InputError, match="RATE is '40000'"):
        load(npf, "peerj23/rate", overrides=["RATE=40000"])
