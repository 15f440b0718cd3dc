"""Linux's drivers on zones and on placement handles, under `kilnsim qemu run`."""

import re
from collections import Counter

import pytest

from kilnsim.config.device import configure
from kilnsim.errors import InputError
from kilnsim.fullsystem.zones import settings_for_file_system, zoned_disk_for
from kilnsim.guest.build import build_guest
from kilnsim.guest.workload import load_workload, presets

KIB, MIB = 1 << 10, 1 << 20
ON_UFS = "--set=host.interface=ufs"
WITH_GAPS = ["--set=zns.zone_capacity=3840KiB", "--set=nand.blocks_per_plane=1200"]
BOTH = pytest.mark.parametrize("controller", [[], [ON_UFS]], ids=["nvme", "ufs"])
COMPLAINTS = "dmesg -r | grep -E '^<[0-4]>.*(nvme|ufs|scsi|sd[ a-c]|tagged|F2FS|zone|WARNING)' || true"

REWRITING = f"""
stack = "{{stack}}"
file_system = "f2fs"
size = "64MiB"
before = "pattern write old 2MiB 7; sleep 5"
after = '''
cd /; umount /data; fsck.f2fs -f --dry-run $DISK > /tmp/verdict 2>&1; ! grep -E 'Fail|ASSERT|Fix' /tmp/verdict || exit 1
grep -c 'Write pointers consistency.*Ok' /tmp/verdict
mount -t f2fs $DISK /data; cd /data
sqlite3 messaging/app.db 'PRAGMA integrity_check; SELECT count(*) FROM item'
pattern check old 2MiB 7
ls camera | grep -c photo
{COMPLAINTS}
'''
app = [
    {{{{model = "messaging", count = 60, warm_up = 10, pause = "5ms"}}}},
    {{{{model = "camera", size = "768KiB", keep = 64, count = 120, pause = "3ms"}}}},
]
"""


@pytest.mark.parametrize(
    ("stack", "options"),
    [
        ("plain", ["--precondition=used"]),
        (
            "android",
            [
                ON_UFS,
                *WITH_GAPS,
                "--with=writebooster",
                "--set=nand.cell=mlc",
                "--set=writebooster.size=8MiB",
            ],
        ),
    ],
    ids=["nvme", "ufs"],
)
def test_zoned_f2fs_and_sqlite_stay_sound_while_zones_are_reset(run, stack, options):
    result = run(REWRITING.format(stack=stack), "--with=zns", *options)
    guest, zones = result["guest"], result["zones"]
    assert guest["output"][1:] == ["1", "ok", "70", f"old: {2 * MIB} bytes intact", "64"]
    assert not any(zones["errors"].values())
    assert zones["reset"]["count"] > 0 and zones["most_active"] >= 5
    assert (
        f"for F2FS, zns.conventional_unit was set to {result['config']['zns.conventional_unit']}"
        in guest["notes"]
    )

    assert (result["config"]["zns.max_active"] == "0") == (zones["capacity_bytes"] < zones["size_bytes"])

    photos = 120 * 768 * KIB * 65 // 64  # with their thumbnails
    written, moved = guest["writing"]["bytes_by_apps"], guest["writing"]["bytes_moved"]
    assert photos < written < photos + 3 * MIB  # the rest is SQLite's
    assert 0 < moved < result["host"]["bytes_written"] - photos * 64 // 65
    camera = next(app for app in result["apps"] if app["name"] == "camera")
    assert camera["host"]["bytes_written"] > photos * 0.98  # the tags come through
    for steps, app, count in zip(guest["steps"], guest["apps"], (60, 120), strict=True):
        assert (
            steps["median_s"] <= steps["p99_s"] <= steps["max_s"] < app["busy_s"] < 2 * count * steps["max_s"]
        )
    if "ufs" in result:
        assert result["schemes"]["writebooster"]["buffered_bytes"] > 4 * MIB  # it was flushed in the pause


# Each line's effect on the zones 0 to 4 follows from the state machine.
MANAGING = f"""
file_system = "none"
after = '''
blkzone report $SSD
{COMPLAINTS}
'''
[[app]]
shell = '''
act() {{ blkzone $1 --offset $(($2 * 8192)) --count 1 $ZONES; }}
fill() {{ dd if=/dev/zero of=$ZONES bs=64k seek=$(($1 * 64)) count=$2 oflag=direct status=none; }}
pattern write $ZONES 3840KiB 5
act open 1
fill 2 2; act close 2
fill 3 3; act finish 3
fill 4 4; act reset 4; fill 4 1
fill 5 1; act reset 5
pattern check $ZONES 3840KiB 5
'''
"""


@BOTH
def test_blkzone_and_the_model_agree(run, controller):
    result = run(MANAGING, "--with=zns", *WITH_GAPS, *controller)
    _, intact, *lines = result["guest"]["output"]
    assert intact == f"/dev/tagged: {3840 * KIB} bytes intact"
    form = r"\s*start: (\w+), len 0x002000, cap 0x001e00, wptr (\w+) .*\((\w\w)\) \[type: 2.*"
    starts, pointers, states = zip(*(re.fullmatch(form, line).groups() for line in lines), strict=True)
    assert states[:6] == ("fu", "oe", "cl", "fu", "oi", "em")
    assert [int(pointers[zone], 16) * 512 for zone in (1, 2, 4, 5)] == [0, 128 * KIB, 64 * KIB, 0]

    zones, counts = result["zones"], Counter(states)
    assert [int(start, 16) * 512 for start in starts] == [zone * 4 * MIB for zone in range(zones["count"])]
    assert (zones["size_bytes"], zones["capacity_bytes"]) == (4 * MIB, 3840 * KIB)
    assert (zones["empty"], zones["full"]) == (counts["em"], counts["fu"]) == (zones["count"] - 5, 2)
    assert [zones[action]["count"] for action in ("open", "close", "finish", "reset")] == [1, 1, 1, 2]
    assert zones["written_bytes"] == (3840 + 128 + 192 + 64) * KIB
    assert result["host"]["bytes_written"] == (3840 + 11 * 64) * KIB


def bytes_by_handle(result):
    handles = result["schemes"]["fdp"]["handles"]
    return {int(number): each["host_bytes"] for number, each in handles.items() if each["host_bytes"]}


HINTING = f"""
before = "chown 10001 /dev/unit1"
file_system = "none"
after = '''
{COMPLAINTS}
'''
[[app]]
shell = '''
pattern write $DISK 1MiB 3
count=10
for hint in short medium long extreme; do
    direct-io write /dev/unit1 --size 16KiB --count $count --depth 4 --sequential --hint $hint
    count=$((count + 10))
done
direct-io write /dev/unit1 --size 16KiB --count 64 --sequential
pattern check $DISK 1MiB 3
'''
"""


@pytest.mark.parametrize(
    ("controller", "backports"), [([], False), ([ON_UFS], False), ([], True)], ids=["nvme", "ufs", "streams"]
)
def test_each_hint_reaches_its_handle(run, guest, controller, backports):
    """Linux numbers the hints from 2. With write streams, its NVMe driver sends stream N to handle N - 1."""
    chosen, first = (build_guest(backports=True), 1) if backports else (guest, 2)
    options = [f"--guest={chosen.folder}"] * backports
    result = run(HINTING, "--with=fdp", "--set=host.logical_units=rest,8MiB", *controller, *options)
    assert result["guest"]["kernel"] == chosen.kernel_release
    hinted = {first + step: (step + 1) * 160 * KIB for step in range(4)}
    assert bytes_by_handle(result) == {0: 2 * MIB, **hinted}
    assert result["guest"]["output"][1:] == [f"/dev/tagged: {MIB} bytes intact"]


PHOTOS = f"""
file_system = "f2fs"
size = "128MiB"
after = '''
echo 3 > /proc/sys/vm/drop_caches; sqlite3 camera/app.db 'SELECT count(*) FROM item'
{COMPLAINTS}
'''
app = [{{model = "camera", size = "1MiB", count = 3, hint = "extreme"}}]
"""


@BOTH
def test_f2fs_sends_cold_files_to_a_handle_of_their_own(run, controller):
    result = run(PHOTOS, "--with=fdp", *controller)
    assert bytes_by_handle(result)[5] == 3 * MIB  # F2FS takes a file as small as a thumbnail for hot
    assert result["guest"]["output"] == ["3"]


def test_a_run_without_hints_is_pointed_out(attempt):
    done = attempt('file_system = "none"\napp = [{shell = "pattern write $DISK 64KiB 1"}]', "--with=fdp")
    assert done.returncode == 0
    assert "this run says nothing of hints" in " ".join(done.stderr.split())


def fitted(work, device, overrides):
    config = configure(device, ["zns"], overrides)
    added = settings_for_file_system(work, config)
    return added, zoned_disk_for(work, configure(device, ["zns"], overrides | added))


@pytest.mark.parametrize("name", presets())
def test_a_phone_gets_one_conventional_unit_for_every_preset(name):
    """A zone of 520 MiB spans 1 GiB. The superblock takes one such span, all zones' tables two, and the system 32 MiB."""
    work = load_workload(name)
    added, disk = fitted(work, "phone-ufs4", {})
    assert added == {"zns.conventional_unit": "3104MiB"}
    assert disk.metadata_bytes == 2048 * MIB
    assert work.size <= (disk.zones - 27) * disk.zone_capacity < work.size + disk.zone_capacity


def test_zones_that_overflow_mkfs_are_refused():
    with pytest.raises(InputError, match="zones of up to 2 GiB"):
        fitted(load_workload("tiny"), "nvme-pcie5", {})


@pytest.mark.parametrize(
    ("change", "overrides", "words"),
    [
        (("f2fs", "ext4"), {}, 'set file_system = "f2fs"'),
        (("128MiB", "1GiB"), {}, "lower it"),
        (("", ""), {"zns.zone_capacity": "1MiB"}, "raise zns.zone_capacity"),
        (("", ""), {"zns.zone_capacity": "8MiB"}, "more than 27 sequential zones"),
        (("", ""), {"zns.max_open": 5}, "raise zns.max_open"),
        (("", ""), {"zns.conventional_unit": "4MiB"}, "zns.conventional_unit of at least 16MiB"),
        (("", ""), {"zns.conventional_zones": 2}, "zns.conventional_zones of at least 8"),
    ],
)
def test_what_cannot_work_on_zones_is_refused(workload_of, change, overrides, words):
    with pytest.raises(InputError, match=words):
        fitted(workload_of(PHOTOS.replace(*change)), "ideal", overrides)
