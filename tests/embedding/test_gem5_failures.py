"""How a gem5 is found and read, and what is said of one that fails, with a shell script in its place."""

import json
import runpy
import sys
from unittest.mock import MagicMock

import pytest

from kilnsim.config.device import configure
from kilnsim.errors import InputError, KilnsimWarning, RunError
from kilnsim.fullsystem.embed import Start
from kilnsim.fullsystem.gem5 import runner
from kilnsim.fullsystem.gem5.flags import compiler_flags
from kilnsim.fullsystem.gem5.installation import find_gem5
from kilnsim.fullsystem.gem5.machine import choose_machine
from kilnsim.fullsystem.gem5.plugin import build_plugin
from kilnsim.fullsystem.gem5.process import Limits, machine_folder, simulate
from kilnsim.guest.build import Guest
from kilnsim.guest.console import Console

BUILD_SCRIPTS = {
    "SConstruct": """
main.Prepend(CPPPATH=Dir('headers'))
for variant in variants:
    # env.Append(CXXFLAGS=['-std=c++11'])
    env.Append(CXXFLAGS=["-Wall",
                         "-std=c++20"])
    other.Append(CXXFLAGS=['-std=c++14'])
""",
    "src/SConscript": """
envs['opt'].Append(CCFLAGS=['-g'], CPPDEFINES=['CHECKS=1'])
envs["fast"].Append(CPPDEFINES=['NDEBUG', 'CHECKS=0'])
""",
    "ext/library/SConscript": """
env.Append(CPPDEFINES=['RANGE=0x100'])
own.Append(CPPDEFINES=['PRIVATE'])
if wanted:
    env.Append(CPPDEFINES=['OPTIONAL'])
""",
}


def stand_in(folder, script="", version="25.1.0.0", build="ARM"):
    files = {"src/base/version.cc": f'const char *gem5Version = "{version}";', **BUILD_SCRIPTS}
    if build:
        files[f"build/{build}/gem5.opt"] = f'#!/bin/sh\ncd "${{1#--outdir=}}"\n{script}\n'
        files[f"build/{build}/params/{build.title()}System.hh"] = ""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize("place", ["", "build/ARM", "build/ARM/gem5.opt"])
def test_it_is_found_by_its_folder_or_its_binary(tmp_path, place):
    gem5 = find_gem5(stand_in(tmp_path) / place)
    assert (gem5.binary, gem5.version) == (tmp_path / "build/ARM/gem5.opt", "25.1.0.0")


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"build": None}, "is not built: build its build/ARM/gem5.opt"),
        ({"build": "X86"}, "is not built for ARM"),
        ({"version": "21.2.1.1"}, "too old.*use gem5 24.0 to 25.1"),
        ({"version": "23.1.0.0"}, "too old"),
        ({"version": "DEVELOP-FOR-23.1"}, "too old"),
    ],
)
def test_an_unfit_gem5_is_refused(tmp_path, state, words):
    with pytest.raises(InputError, match=words):
        find_gem5(stand_in(tmp_path, **state))


def test_an_untried_version_is_warned_of_and_named_if_it_does_not_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.warns(KilnsimWarning, match="written for gem5 24.0 to 25.1"):
        gem5 = find_gem5(stand_in(tmp_path, version="26.0.0.0"))
    with pytest.raises(RunError, match=r"does not compile for gem5 26\.0.* needs gem5 24\.0"):
        build_plugin(gem5)


@pytest.mark.parametrize("version", ["24.1.0.3", "25.0.0.1"])
def test_a_version_that_was_only_compiled_is_warned_of(tmp_path, version):
    with pytest.warns(KilnsimWarning, match="compiled but not run"):
        find_gem5(stand_in(tmp_path, version=version))


@pytest.mark.parametrize(
    ("binary", "defines"), [("gem5.opt", ["-DCHECKS=1"]), ("gem5.fast", ["-DNDEBUG", "-DCHECKS=0"])]
)
def test_the_flags_are_those_of_the_tree_and_the_binary(tmp_path, monkeypatch, binary, defines):
    monkeypatch.setenv("CCFLAGS_EXTRA", "-DMINE '-I/my headers'")
    build = stand_in(tmp_path) / "build/ARM"
    (build / "gem5.opt").rename(build / binary)
    assert compiler_flags(find_gem5(tmp_path)) == [
        *("-std=c++20", "-DRANGE=0x100", *defines),
        *(f"-I{tmp_path / 'headers'}", f"-I{build}", "-DMINE", "-I/my headers"),
    ]


@pytest.mark.parametrize(
    ("script", "text", "words"),
    [
        ("SConstruct", "env.Append(CXXFLAGS=[standard])", "do not give the C.. standard.*EXTRAS"),
        ("src/SConscript", "", "the defines of gem5.opt"),
        ("SConstruct", "<<<<<<< HEAD", "cannot read gem5's flags from .*SConstruct"),
    ],
)
def test_flags_are_not_guessed(tmp_path, script, text, words):
    (stand_in(tmp_path) / script).write_text(text)
    with pytest.raises(InputError, match=words):
        build_plugin(find_gem5(tmp_path))


def test_no_plugin_is_made_for_a_gem5_that_has_the_adapter(tmp_path):
    with pytest.raises(InputError, match="built in"):
        build_plugin(find_gem5(stand_in(tmp_path, "# libkilnsim.so")))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            (
                "exec >> system.terminal; echo '[ 1.0] Kernel panic - not syncing: oh'; sleep 0.5; "
                "echo 'Call trace:'; echo 'Reboot failed -- System halted'; exec sleep 60"
            ),
            "(?s)panicked: oh.*Call trace",
        ),
        ("exit 3", "hangs.*--patience"),
        ("exec sleep 60", "had not finished.*--timeout"),
        ("echo 'x.cc:1: warn: noise'; echo 'fatal: no memory'; exit 1", "status 1:\n  fatal: no memory"),
    ],
)
def test_a_run_that_goes_wrong_says_why(tmp_path, script, words):
    limits = Limits(timeout_s=0 if "timeout" in words else 30)
    with pytest.raises(RunError, match=words):
        simulate(find_gem5(stand_in(tmp_path, script)), {}, tmp_path, Console(), limits, lambda step: None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--gem5", "nowhere"], "is not gem5"),
        (["--cpu", "minor"], "choose atomic, timing, o3"),
        (["--controller", "ufs"], "add --set host.interface=ufs"),
        (["--set", "host.interface=ufs", "--interrupts", "msix"], "only an interrupt line"),
        (["--soc", "mobile", "--cpus", "1"], "give --cpus 2 or more"),
        (["--until", "login:"], "give its --kernel too"),
        (["--kernel", "Image"], "leave out GUEST-WORKLOAD"),
        (["--set", "nand.blocks_per_plane=64"], "lower it"),
        (["--restore", "."], "no checkpoint of ours"),
        (["--restore", ".", "--precondition", "full"], "leave out --precondition"),
    ],
)
def test_bad_options_are_refused_before_the_boot(command, tmp_path, options, words):
    refused = command("gem5", "run", "ideal", "tiny", "--gem5", stand_in(tmp_path / "gem5"), *options)
    assert (refused.returncode, words in refused.stderr) == (2, True), refused.stderr


@pytest.mark.parametrize(
    ("schemes", "asked", "patience_s", "began"),
    [
        ([], {}, 60 + 37 * 100, "used"),
        ([], {"start": Start("empty"), "patience_s": 5}, 5, "empty"),
        (["zns"], {}, 60 + 37 * 100, "used"),
    ],
)
def test_a_run_starts_used_and_waits_out_the_longest_pause(
    tmp_path, monkeypatch, schemes, asked, patience_s, began
):
    """An exponential pause from 53 random bits is at most ln(2^53) < 37 times its mean."""
    (work := tmp_path / "work.toml").write_text(
        'file_system = "f2fs"\nsize = "64MiB"\napp = [{model = "messaging", count = 1, pause = "100s"}]'
    )
    guest = Guest(tmp_path, "6.12", digest="")
    guest.kernel.touch()
    guest.initramfs.touch()
    monkeypatch.setattr(runner, "booted", lambda *_: tmp_path)
    monkeypatch.setattr(runner.Board, "plan", lambda _: {})
    config, gem5 = configure("ideal", schemes), find_gem5(stand_in(tmp_path, "exit 3 # libkilnsim.so"))
    run = runner.Run(config, gem5, choose_machine(config), out=tmp_path / "out", **{"start": Start()} | asked)
    with pytest.raises(RunError, match="hangs"):
        runner.run_guest(run, work, guest)
    plan = json.loads((tmp_path / "out/gem5/plan.json").read_text())
    assert (plan["patience_s"], plan["checkpoint_note"]["precondition"]) == (patience_s, began)


def test_only_the_instructions_of_the_measurement_are_counted(tmp_path, monkeypatch):
    """The configuration script, on a mock of gem5's modules whose one CPU runs to each event in turn."""
    modules = {name: MagicMock() for name in ("_m5", "board", "hierarchy", "m5", "cues")}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    cpu, events = MagicMock(), iter([("started", 0), ("workbegin", 100), ("workend", 130), ("exit", 200)])

    def simulate_to_next_event(_):
        cause, cpu.totalInsts.return_value = next(events)
        return MagicMock(getCause=lambda: cause)

    modules["m5"].configure_mock(**{"simulate": simulate_to_next_event, "options.outdir": tmp_path})
    modules["board"].make_system().cpu = [cpu]
    modules["hierarchy"].connect.return_value = []
    modules["cues"].Cues().take.return_value = None
    plan = {"board": {"cores": []}, "cpu": "atomic", "ssd": {}, "job": "", "plugin": None}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    runpy.run_path(machine_folder() / "main.py")
    assert json.loads((tmp_path / "outcome.json").read_text())["instructions"] == 30
