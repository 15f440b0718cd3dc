"""Policies in C++ from outside the checkout. Compiling takes seconds, so tests share their plug-ins."""

import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kilnsim
from kilnsim import _core, cli
from kilnsim.calibrate import calibrate
from kilnsim.config import templates
from kilnsim.config.parameters import parameters
from kilnsim.fullsystem import embed
from kilnsim.policies import compiling
from kilnsim.policies.plugins import Plugins

ROOT = Path(__file__).parents[1]
KEYS = templates.keys_with_template(".cpp")
SMALL = {"nand.blocks_per_plane": 128, "nand.pages_per_block": 16}
WRITES = {"precondition": "full", "flow": [{"pattern": "random", "read_fraction": 0, "requests": 600}]}
TINY = """
#include "sim/policy.h"
#include "own header.h"
const kilnsim::CountParam size{{.key = "tiny.size", .fallback = SIZE, .max = "9", .help = "A size."}};
"""
FAULTY = """
#include "nand/scheduling/transaction_scheduler.h"
namespace kilnsim {
struct Lost : TransactionScheduler {
    explicit Lost(const Context&) {}
    uint32_t lanes() const override { return 1; }
    uint32_t lane_for(const Op&) override { return 1; }
    OpId pick(const DieQueue& queue, bool) override { return queue.oldest(); }
};
struct Overruns : Lost {
    explicit Overruns(const Context& context) : Lost(context), lanes_(new uint32_t[context.geometry.dies]()) {}
    uint32_t lane_for(const Op& op) override { return lanes_[op.die + 1]; }
    std::unique_ptr<uint32_t[]> lanes_;
};
const Register<TransactionScheduler, Lost> lost{"lost", "It names a lane that it does not have."};
const Register<TransactionScheduler, Overruns> overruns{"overruns", "It reads past an array."};
}
"""


def name_for(key):
    return "my-" + key.replace(".", "-")


def call(line):
    cli.application()(shlex.split(line), standalone_mode=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """all.cpp has every template, the manual's examples and a renamed scheme, for one run of the compiler."""
    folder = tmp_path_factory.mktemp("plugins")
    sources = re.findall(r"```cpp\n(#include.*?)```", (ROOT / "docs/policies.md").read_text(), re.DOTALL)
    for key in KEYS:
        code, scheme = templates.filled_in(key, name_for(key)).values()
        (folder / f"{name_for(key)}.toml").write_text(scheme)
        sources.append(code)
    itex = (ROOT / "src/schemes/itex/itex.cpp").read_text()
    sources.append(itex.replace("itex", "copy"))
    apart = (text.replace("namespace {", f"namespace part_{place} {{") for place, text in enumerate(sources))
    (folder / "all.cpp").write_text("\n".join(apart))
    (folder / "faulty.cpp").write_text(FAULTY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        patch.setenv("CXXFLAGS", "-O0 -Wall -Wextra -Wshadow -Werror")
        yield folder


@pytest.fixture(autouse=True)
def in_own_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def every(folder):
    return folder / "all.cpp"


@pytest.fixture
def tiny():
    Path("tiny.cpp").write_text(TINY)
    Path("own header.h").write_text('#define SIZE "1"')
    return Path("tiny.cpp").absolute()


def test_every_key_that_takes_a_policy_has_a_template():
    assert sorted({key for kind, key, *_ in _core.declarations() if kind == "policy"}) == KEYS


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.filterwarnings("ignore:nand.cell is")
def test_a_template_runs_with_its_scheme_and_keeps_the_properties(key, every, folder):
    name = name_for(key)
    flows = [
        {"name": app, "pattern": "random", "read_fraction": 0.3, "requests": 6000, "queue_depth": 16}
        for app in "ab"
    ]
    result = kilnsim.run(
        "ideal",
        {"precondition": "full", "flow": flows},
        schemes=[folder / f"{name}.toml"],
        overrides={"nand.blocks_per_plane": 256},
        plugins=[every],
        verify=True,
    )
    assert result["config"][key] == name
    assert result["verify.reads_checked"] > 0
    assert key == "host.interface" or result["schemes"][name]
    libraries = Plugins.of([every]).libraries
    assert [_core.check_seed(seed, {key: name}, libraries) for seed in range(2)] == [None, None]


def test_new_writes_two_files_and_overwrites_neither():
    call("plugin new ftl.cleaning first")
    assert 'cleaning = "first"' in Path("first.toml").read_text()
    assert '"first.most_valid"' in Path("first.cpp").read_text()
    Path("second.toml").write_text("mine")
    with pytest.raises(kilnsim.InputError, match=r"second\.toml is there already"):
        call("plugin new ftl.cleaning second")
    assert Path("second.toml").read_text() == "mine"
    assert not Path("second.cpp").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nand.schedular x", "the nearest is nand.scheduler"),
        ("ftl.cleaning greedy", "already has a policy"),
        ("ftl.cleaning ../x", "cannot name a plug-in"),
        ("ftl.mapping x --python", "takes no policy in Python"),
    ],
)
def test_new_refuses(words, message):
    with pytest.raises(kilnsim.InputError, match=message):
        call(f"plugin new {words}")


def test_the_manual_s_policy_with_a_window_of_one_is_fifo(every):
    def copies(keys, **more):
        return kilnsim.run("ideal", WRITES, overrides=SMALL | keys, **more)["write_amplification"]

    windowed = {"ftl.cleaning": "windowed", "ftl.window": 1}
    assert copies(windowed, plugins=[every]) == copies({"ftl.cleaning": "fifo"}) != copies({})


def test_a_scheme_compiled_as_a_plug_in_gives_the_built_in_one_s_figures(every):
    flow = {"pattern": "random", "read_fraction": 0, "requests": 3000, "rate": 100, "arrivals": "poisson"}
    built_in, copy = (
        kilnsim.run(
            "ideal",
            {"precondition": "steady", "flow": [flow]},
            overrides=SMALL | {"idle.policy": name},
            plugins=code,
        )
        for name, code in (("itex", None), ("copy", every))
    )
    assert built_in["idle.jobs"] > 0
    assert (copy["latency"], copy["schemes.copy"]) == (built_in["latency"], built_in["schemes.itex"])


def test_the_schemes_include_only_public_headers():
    public = (
        "sim",
        "data",
        "nand",
        "memory",
        "idle",
        "blocks",
        "ftl",
    )  # not the device, its buses or its workloads
    for file in (ROOT / "src/schemes").rglob("*.*"):
        for name in re.findall(r'#include "(.*)"', file.read_text()):
            is_own = "/" not in name and file.with_name(name).exists()
            assert is_own or name.partition("/")[0] in public or name.endswith("_policy.h"), (file.name, name)


def test_a_device_sees_only_its_own_plug_ins(every):
    Plugins.of([every])
    assert "ftl.window" not in parameters()
    Path("device.toml").write_text('extends = "ideal"\nftl.cleaning = "windowed"')
    with pytest.raises(kilnsim.InputError, match="needs --plugin"):
        kilnsim.run("device.toml", WRITES)


def test_a_plug_in_whose_policy_is_not_chosen_is_warned_of(folder):
    with pytest.warns(kilnsim.KilnsimWarning, match="takes no part.*nand.scheduler=lost"):
        kilnsim.run("ideal", WRITES, overrides=SMALL, plugins=[folder / "faulty.cpp"])


def test_describe_lists_what_a_plug_in_adds(every, capsys):
    call(f"describe --plugin {every}")
    text = capsys.readouterr().out
    for line in (
        "ftl.cleaning = windowed",
        "ftl.window = 8",
        "schemes.scrub.scrubs  (a counter",
        "scrubbing_us",
    ):
        assert line in text
    assert "greedy" not in text


def test_a_cause_of_waiting_a_series_and_a_table_reach_results_and_reports(every):
    keys = SMALL | {"scrub.enabled": True, "scrub.time": "50ms", "ftl.cleaning_trigger": "pages"}
    kilnsim.run("ideal", WRITES, overrides=keys, plugins=[every], out="out")
    result = kilnsim.Result.load("out")
    scrubs = result["schemes.scrub.scrubs"]
    assert scrubs == result.series["scrubs"].sum() == result.tables["scrubs"].height > 10
    # One die, and one write at a time: some write waits for the whole of each check.
    assert result["breakdown.write.scrubbing_us"] == pytest.approx(scrubs * 50_000 / 600, rel=0.1)
    assert "waiting for scrubbing" in str(result)
    call("report out")
    page = Path("out/report.html").read_text()
    assert "Table scrubs" in page
    assert "waiting for scrubbing" in page
    kilnsim.run("ideal", WRITES, overrides=SMALL, out="out")
    assert kilnsim.Result.load("out").tables == {}


def test_a_sweep_varies_a_plug_in_s_key(every):
    plan = {
        "devices": "ideal",
        "workloads": "random-write",
        "set": SMALL | {"ftl.cleaning": "windowed", "flow.requests": 2000},
        "grid": {"ftl.window": [1, 100]},
    }
    table = kilnsim.sweep(plan, "out", plugins=[every], jobs=1).table.sort("ftl.window")
    oldest, emptiest = table["write_amplification"]
    assert oldest > emptiest


def test_an_edited_header_is_compiled_again_and_changes_a_point_s_key(tiny):
    plan = {"devices": "ideal", "workloads": "random-read", "set": SMALL | {"flow.requests": 9}}
    with ThreadPoolExecutor() as pool:
        [library] = set(pool.map(lambda _: compiling.compiled(tiny).library, range(3)))
    made = library.stat().st_mtime_ns
    first = kilnsim.sweep(plan, "out", plugins=[tiny], jobs=1).table["point"][0]
    compiling._compiled.clear()
    assert compiling.compiled(tiny).library.stat().st_mtime_ns == made
    Path("own header.h").write_text('#define SIZE "2"')
    assert parameters(libraries=Plugins.of([tiny]).libraries)["tiny.size"].default == "2"
    assert kilnsim.sweep(plan, "out", plugins=[tiny], jobs=1).table["point"][0] != first


def test_a_library_is_a_plug_in_too_unless_it_is_of_another_version(folder, capsys):
    call(f"plugin build {folder / 'faulty.cpp'}")
    shutil.copy(capsys.readouterr().out.strip(), "mine.so")
    assert "lost" in parameters(libraries=Plugins.of(["mine.so"]).libraries)["nand.scheduler"].choices
    Path("mine.so").write_bytes(
        Path("mine.so").read_bytes().replace(_core.PLUGIN_INTERFACE.encode(), b"0" * 16)
    )
    with pytest.raises(kilnsim.InputError, match=rf"^{Path.cwd()}/mine\.so was compiled for another version"):
        Plugins.of(["mine.so"])


def test_a_compile_error_names_its_line():
    Path("broken.cpp").write_text('\n#include "absent.h"\n')
    with pytest.raises(kilnsim.InputError, match=r"(?s)broken\.cpp does not compile.*broken\.cpp:2"):
        Plugins.of(["broken.cpp"])


def test_a_missing_compiler(tiny, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler -O1")
    with pytest.raises(kilnsim.InputError, match="no-such-compiler was not found"):
        Plugins.of([tiny])


def test_a_breach_of_contract_fails_the_run(folder):
    with pytest.raises(kilnsim.RunError, match=r"nand\.scheduler = lost broke its contract: `lane_for`"):
        kilnsim.run("ideal", WRITES, overrides={"nand.scheduler": "lost"}, plugins=[folder / "faulty.cpp"])


@pytest.mark.parametrize(
    ("name", "fault"), [("lost", "broke its contract"), ("overruns", "heap-buffer-overflow")]
)
def test_plugin_test_prints_a_command_that_fails_again(folder, name, fault):
    with pytest.raises(kilnsim.RunError, match=fault) as failure:
        call(f"plugin test {folder / 'faulty.cpp'} --seeds 5 --set nand.scheduler={name}")
    again = str(failure.value).splitlines()[-1].removeprefix("  kilnsim ")
    assert "--seed " in again
    with pytest.raises(kilnsim.RunError, match=fault):
        call(again)


def test_plugin_test_takes_python(capsys):
    policy = "import kilnsim\nclass Own(kilnsim.CleaningPolicy):\n    def pick(self, blocks): return "
    Path("good.py").write_text(policy + "blocks.valid.argmin()")
    call("plugin test good.py --seeds 2")
    assert "good.py:Own: passed on 2" in capsys.readouterr().out
    Path("bad.py").write_text(policy + "10**6")
    with pytest.raises(kilnsim.RunError, match=r"kilnsim plugin test bad\.py --seed \d"):
        call("plugin test bad.py --seeds 5")


def test_a_c_program_opens_a_device_with_a_plug_in(every, capsys):
    call(f"embed settings ideal --plugin {every} --set host.interface={name_for('host.interface')}")
    program = ["cc", ROOT / "examples/embed.c", *embed.compiler_flags(), "-o", "embed"]
    subprocess.run(program, check=True)
    line = ["./embed", capsys.readouterr().out, "report.json"]
    assert subprocess.run(line, capture_output=True, check=False).returncode != 0
    subprocess.run([*line, *Plugins.of([every]).libraries], check=True, capture_output=True)
    # The template's link moves 4 KiB in four frames of 1052 bytes, at 500 MB/s.
    assert embed.read_result(Path("report.json"))["breakdown.read.link_us"] > 4 * 1052 / 500


def test_calibration_fits_a_plug_in_s_key(every):
    link = name_for("host.interface")
    # With no time in the array, a read takes its frames and 104 bytes of command and completion on the wire.
    rows = (f"randread,{1024 * frames},1,{100e6 / (1052 * frames + 104)}" for frames in (4, 32))
    Path("fio.csv").write_text("\n".join(["operation,request_bytes,queue_depth,iops", *rows]))
    keys = SMALL | {"host.interface": link, "nand.read_latency": "0ns"}
    kept = [key for key in parameters() if key != "nand.blocks_per_plane"]
    fit = calibrate("ideal", "fio.csv", keys, plugins=[every], vary=[f"{link}.bandwidth"], keep=kept, folds=0)
    assert fit.device[f"{link}.bandwidth"].endswith("MB/s")
    assert float(fit.device[f"{link}.bandwidth"].removesuffix("MB/s")) == pytest.approx(100, rel=0.02)


def test_a_rerun_loads_only_the_plug_in_that_it_is_given(tiny):
    kilnsim.run("ideal", WRITES, overrides=SMALL | {"tiny.size": 4}, plugins=[tiny], out="out")
    with pytest.raises(kilnsim.InputError, match=r"add --plugin tiny\.cpp"):
        kilnsim.rerun("out")
    verdict = kilnsim.rerun("out", plugins=[tiny])
    assert (verdict.agrees, verdict.changed, verdict.inputs) == (True, [], {"tiny.cpp": True})
