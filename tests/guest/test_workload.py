import re
import subprocess
from pathlib import Path

import pytest

from kilnsim.errors import InputError
from kilnsim.guest.job import job_script
from kilnsim.guest.workload import App, load_workload

PLAIN = 'file_system = "f2fs"\n[[app]]\nmodel = "camera"\ncount = 2\n'


def steps_of(script):
    """What a shell makes of the script, with steps that only show their arguments."""
    names = ("attach", "format_ext4", "format_f2fs", "mount_data", "run_lines", "measure", "unmount_data")
    steps = "".join(f"{name}() {{ printf '%s\\1' {name} \"$@\"; printf '\\2'; }}\n" for name in names)
    shown = subprocess.check_output(["sh", "-ec", steps + script], text=True)
    return [step.split("\1")[:-1] for step in shown.split("\2")[:-1]]


def test_defaults_and_units(workload_of):
    workload = workload_of(PLAIN + '[[app]]\nmodel = "browser"\ncount = 1\nsize = "1.5 KiB"\npause = "0.25s"')
    assert workload.size == 2**30
    assert workload.apps == (
        App("camera", 10001, "camera", 2, 3 * 2**20, 0, "wal"),
        App("browser", 10002, "browser", 1, 1536, 250_000_000, "wal"),
    )


def test_a_file_from_windows_reads_the_same(workload_of):
    text = 'before = """\necho a\necho b\n"""\n' + PLAIN
    windows = text.replace("\n", "\r\n").replace("f2fs", "F2FS").encode("utf-8-sig")
    assert workload_of(windows) == workload_of(text)


@pytest.mark.parametrize(
    ("page", "apps"), [("full-system", ["messaging", "camera"]), ("guest", ["chat", "camera", "mine"])]
)
def test_the_manual_s_workloads(workload_of, page, apps):
    prose = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text()
    [text] = re.findall(r"```toml\n(.*?)```", prose, re.DOTALL)
    assert [app.name for app in workload_of(text).apps] == apps


@pytest.mark.parametrize("name", ["phone", "study", "tiny"])
def test_presets_have_the_four_apps(name):
    assert [app.model for app in load_workload(name).apps] == ["messaging", "browser", "camera", "install"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`file_system` is missing"),
        ('file_system = "ext4"', "`app` is missing"),
        ("file_system = f2fs", "not valid TOML.*line 1"),
        (PLAIN.encode("utf-16"), "save it as UTF-8"),
        (PLAIN.replace("[[app]]", "[app]"), r"under a line \[\[app\]\]"),
        (PLAIN.replace("file_system", "filesystem"), "did you mean `file_system`"),
        (PLAIN.replace("model", "modle"), "did you mean `model`"),
        (PLAIN.replace("f2fs", "none"), "needs a `file_system`"),
        (PLAIN.replace("= 2", "= 0"), "app 1: `count` is 0"),
        (PLAIN.replace("= 2", "= true"), "whole number"),
        (PLAIN + "size = 4096", "one of the units"),
        (PLAIN + 'size = "1,5MiB"', "one of the units"),
        (PLAIN + 'pause = "3MiB"', "ns, us, ms, s"),
        (PLAIN + "uid = 65536", "to 65535"),
        (PLAIN + 'name = "../x"', "letters, digits"),
        (PLAIN + 'shell = "true"', "unknown key `model`"),
        (PLAIN + '[[app]]\nmodel = "camera"\ncount = 1', "app 2: another app has the name camera"),
        (PLAIN + '[[app]]\nshell = ":"\nuid = 10001', "another app has the uid 10001"),
        (PLAIN + "cores = [-1]", '"big", "little", or cores'),
        (PLAIN + "cores = []", '"big", "little", or cores'),
        (PLAIN + 'heap = "1MiB"', 'only the model "launch"'),
        (PLAIN.replace("camera", "browser") + "keep = 3", 'only the model "camera" or "install"'),
        (PLAIN + "hint = 5", "give text"),
        (PLAIN + 'hint = "cold"', "short, medium, long, extreme"),
        (PLAIN + '[[app]]\nmodel = "install"\nbeside = "camera"\nwarm_up = 1', "leave it out"),
        (PLAIN.replace("camera", "launch"), 'add stack = "android"'),
        ('stack = "android"\n' + PLAIN.replace("f2fs", "ext4"), "Android's stack has"),
        ('stack = "android"\n' + PLAIN.replace("camera", "launch") + 'size = "1GiB"', "at most"),
        ('stack = "android"\n' + PLAIN.replace("camera", "launch") + 'evict = "no"', "true or false"),
        (PLAIN + '[[app]]\nmodel = "install"\nbeside = "camra"', "name an earlier app"),
        (PLAIN + '[[app]]\nmodel = "install"\nbeside = "camera"\ncount = 1', "leave it out"),
        ('memory = "1MiB"\n' + PLAIN, "at least"),
        ('size = "1MiB"\n' + PLAIN, "at least"),
        ("format_version = 2\n" + PLAIN, "reads version 1"),
    ],
)
def test_mistakes_are_named(workload_of, text, message):
    with pytest.raises(InputError, match=message):
        workload_of(text)


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(InputError, match="launch, launch-small, phone, study, tiny"):
        load_workload("fone")


def test_the_job_hands_on_the_users_text_unchanged(workload_of):
    lines = "echo \"$(date)\" 'a  b' `id`\nexit 3 # \\"
    workload = workload_of(
        f"file_system = 'ext4'\nsize = '64MiB'\nmount_options = 'x;y'\nseed = 9\nafter = '''{lines}'''\n"
        f"format_options = '-O ^has_journal'\n[[app]]\nshell = '''{lines}'''"
    )
    assert steps_of(job_script(workload)) == [
        ["attach", "67108864"],
        ["format_ext4", "-O", "^has_journal"],
        ["mount_data", "ext4", "noatime,noinit_itable,x;y"],
        ["measure", "concurrent", "9", "shell", "10001", "shell", "0", "0", "0", lines],
        ["run_lines", "after", lines],
        ["unmount_data"],
    ]


def test_a_mount_option_of_ones_own_replaces_androids(workload_of):
    script = job_script(workload_of(f'stack = "android"\nmount_options = "reserve_root=9"\n{PLAIN}'))
    assert "reserve_root=9" in script and "reserve_root=32768" not in script and "atgc" in script


def test_a_kept_disk_is_mounted_whole(workload_of):
    steps = steps_of(job_script(workload_of(PLAIN), format_disk=False))
    assert steps[:2] == [["attach", "0"], ["mount_data", "f2fs", "noatime"]]
