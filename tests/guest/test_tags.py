"""The tags, against witnesses that know nothing of our module: the file system, the data, and QEMU."""

import re
import subprocess
from collections import Counter

import numpy as np
import polars as pl
import pytest

from kilnsim.guest.qemu import Machine, run_in_qemu

BLOCK = 4096
KINDS = ("data", "metadata", "journal")
UIDS = {
    "messaging": 10001,
    "browser": 10002,
    "second-browser": 10003,
    "camera": 10004,
    "install": 65535,
    "direct": 10006,
}
STAMP = int.from_bytes(b"kilnsim:", "little")
RAM_START = 0x4000_0000

LIST_FILES = """
echo splits $(cat /sys/module/kilnsim/parameters/splits)
awk '{print "merges", $6}' /sys/block/nvme0n1/stat
find . -type f | xargs stat -c 'owner %u %n' > /tmp/files
find . -type f | xargs filefrag -e -b4096 | grep -v -e ^Files -e ' ext:' -e found | tr -s ' ' >> /tmp/files
cat /tmp/files
"""

# The browsers never sync their files, so the kernel's threads write them.
WORKLOAD = """
file_system = "{file_system}"
size = "256MiB"
mount_options = "discard"
before = "echo 20 > /proc/sys/vm/dirty_writeback_centisecs; echo 20 > /proc/sys/vm/dirty_expire_centisecs"
after = '''{after}'''
app = [
    {{model = "messaging", count = 60, journal_mode = "persist"}},
    {{model = "browser", count = 40}},
    {{model = "browser", count = 20, name = "second-browser"}},
    {{model = "camera", count = 6, size = "1MiB"}},
    {{model = "install", count = 2, size = "2MiB", uid = 65535}},
    {{name = "direct", shell = "pattern write file 1MiB 1; direct-io write file --depth 8 --jobs 2"}},
]
"""


# Apps share a bio only when they race, but F2FS's cleaner always gathers a segment's live blocks in one.
CLEANING = """
file_system = "f2fs"
size = "128MiB"
mount_options = "background_gc=sync"
before = '''
for n in $(seq 24); do
    for uid in 10001 10002 0; do pattern write $uid-$n 64KiB $n; chown $uid $uid-$n; sync; done
done
rm 0-*
echo 20 > /sys/fs/f2fs/tagged/gc_urgent_sleep_time
chmod 666 /sys/fs/f2fs/tagged/gc_urgent
'''
after = '''{after}'''
[[app]]
name = "messaging"
shell = '''
cd /sys/fs/f2fs/tagged
echo 1 > gc_urgent
until [ $(cat moved_blocks_foreground) -ge 256 ]; do usleep 20000; done
echo 0 > gc_urgent
'''
[[app]]
name = "browser"
shell = "true"
"""


class Run:
    def __init__(self, guest, workload, folder):
        self.file_system = workload.file_system
        self.disk, self.ram = folder / "disk.raw", folder / "ram"
        witnesses = (
            *("-object", f"memory-backend-file,id=ram,size=256M,mem-path={self.ram},share=on"),
            *("-machine", "memory-backend=ram", "-D", str(folder / "events")),
            *("-trace", "pci_nvme_create_sq", "-trace", "pci_nvme_read", "-trace", "pci_nvme_write"),
            *("-trace", "pci_nvme_dsm_deallocate"),
        )
        trace = folder / "trace.parquet"
        machine = Machine(memory_mib=256, more_arguments=witnesses)
        self.report = run_in_qemu(guest, workload, disk=self.disk, trace=trace, machine=machine).report
        self.output = "\n".join(self.report.output)
        self.events = (folder / "events").read_text()
        self.trace = pl.read_parquet(trace)
        self.transfers = [
            (op, offset, size, UIDS[app] if app else 0, kind)
            for op, offset, size, app, kind in self.trace.select("op", "offset", "size", "app", "kind").rows()
            if op in ("read", "write")
        ]
        self.captured = Counter(transfer[:3] for transfer in self.transfers)
        commands = re.findall(r"pci_nvme_(read|write) .* count (\d+) lba (0x\w+)", self.events)
        self.seen = Counter((op, int(lba, 16) * 512, int(size)) for op, size, lba in commands)
        self.last_tags = {
            block: (uid, kind)
            for op, offset, size, uid, kind in self.transfers
            if op == "write"
            for block in range(offset // BLOCK, (offset + size) // BLOCK)
        }

    def counter(self, name):
        return int(re.search(rf"^{name} (\d+)", self.output, re.M)[1])

    def owners_by_extent(self):
        owner_of = {path: int(uid) for uid, path in re.findall(r"^owner (\d+) (\S+)", self.output, re.M)}
        owners = {}
        for listing in self.output.split("File size of ")[1:]:
            for first, last, flags in re.findall(r"\d+: *(\d+)\.\. *(\d+): *\d+:(.*)", listing):
                if "inline" not in flags:
                    owners |= dict.fromkeys(range(int(first), int(last) + 1), owner_of[listing.split()[0]])
        return owners


def check_tags(run, owners, what):
    right = sum(run.last_tags.get(block) == (uid, "data") for block, uid in owners.items())
    print(f"{run.file_system}: {right} of {len(owners)} blocks by {what}")
    # Six photos and two packages with their libraries.
    assert len(owners) > (6 + 2 * 3) * 2**20 // BLOCK
    assert right == len(owners)


def check_against_extents(run):
    owners = run.owners_by_extent()
    assert set(owners.values()) == set(UIDS.values())
    check_tags(run, owners, "extent")


def check_against_contents(run):
    """This sees deleted files too, where their blocks were not discarded."""
    heads = np.memmap(run.disk, "<u8", "r").reshape(-1, BLOCK // 8)[:, :2]
    check_tags(run, {int(b): int(heads[b, 1]) for b in np.flatnonzero(heads[:, 0] == STAMP)}, "contents")


def check_kinds(run):
    assert all((uid != 0) == (kind == "data") for *_, uid, kind in run.transfers)
    if run.file_system == "ext4":
        inode = subprocess.check_output(["debugfs", "-R", "stat <8>", run.disk], text=True)
        extents = re.findall(r"\(\d+-\d+\):(\d+)-(\d+)", inode)
        journal = {block for first, last in extents for block in range(int(first), int(last) + 1)}
        layout = subprocess.check_output(["dumpe2fs", run.disk], text=True)
        tables = re.findall(r"Inode table at (\d+)-(\d+)", layout)
        metadata = {0}.union(*(range(int(first), int(last) + 1) for first, last in tables))
        assert journal & run.last_tags.keys()
    else:
        journal = set()
        # The superblock, 1024 bytes in, says at its byte 92 where the tables end and the logs begin.
        metadata = set(range(int(np.fromfile(run.disk, "<u4", count=1, offset=1024 + 92)[0])))
    assert {
        block for block, (_, kind) in run.last_tags.items() if kind == "journal"
    } == journal & run.last_tags.keys()
    assert {run.last_tags[block][1] for block in metadata & run.last_tags.keys()} == {"metadata"}


def check_reads(run):
    """Each download is read back once from the disk, and only the browsers and the installer read files."""
    read = Counter()
    for op, _, size, uid, kind in run.transfers:
        if op == "read" and kind == "data":
            read[uid] += size
    assert read[UIDS["install"]] == 2 * 2 * 2**20
    assert read.keys() <= {UIDS["install"], UIDS["browser"], UIDS["second-browser"]}


def check_against_device(run):
    """QEMU's controller saw every captured request, and no write to an app's file that was not captured."""
    assert not run.captured - run.seen
    owners = run.owners_by_extent()
    assert not [
        offset for op, offset, _ in run.seen - run.captured if op == "write" and offset // BLOCK in owners
    ]


def check_discards(run):
    ranges = re.findall(r"dsm_deallocate slba (\d+) nlb (\d+)", run.events)
    captured = run.trace.filter(op="discard").select("offset", "size").rows()
    assert set(captured) <= {(int(first) * 512, int(count) * 512) for first, count in ranges}
    # F2FS waits until the device is idle.
    assert captured or run.file_system == "f2fs"


def check_dword_2(run):
    """The submission queues, which still hold their last commands, are read from the guest's memory."""
    queued = Counter()
    for address, last_slot in re.findall(r"create_sq .*addr=(0x\w+).* qsize=(\d+)", run.events):
        start = int(address, 16) - RAM_START
        queue = np.fromfile(run.ram, "<u4", count=16 * (int(last_slot) + 1), offset=start)
        for dword in queue.reshape(-1, 16).tolist():
            if op := {1: "write", 2: "read"}.get(dword[0] & 0xFF):
                tag = dword[2] & 0xFFFF, KINDS[dword[2] >> 16]
                queued[op, dword[10] * 512, (dword[12] % 2**16 + 1) * 512, *tag] += 1
    matched = queued & Counter(run.transfers)
    print(f"{run.file_system}: {matched.total()} commands in the queues")
    assert matched.total() > 500
    # Any other command is one from before or after the capture, such as mkfs's.
    assert not Counter(command[:3] for command in (queued - matched).elements()) - (run.seen - run.captured)


@pytest.mark.parametrize("file_system", ["ext4", "f2fs"])
def test_concurrent_apps_reach_the_device_with_their_tags(guest, workload_of, tmp_path, file_system):
    run = Run(guest, workload_of(WORKLOAD.format(file_system=file_system, after=LIST_FILES)), tmp_path)

    print(f"{file_system}: {run.counter('merges')} merges, {run.counter('splits')} splits")
    assert run.counter("merges") > 0
    assert {app.name: app.uid for app in run.report.apps} == UIDS
    check_against_extents(run)
    check_against_contents(run)
    check_kinds(run)
    check_reads(run)
    check_against_device(run)
    check_discards(run)
    check_dword_2(run)
    fsck = ["e2fsck", "-fn"] if file_system == "ext4" else ["fsck.f2fs", "-f", "--dry-run"]
    verdict = subprocess.run([*fsck, run.disk], capture_output=True, text=True, check=True).stdout
    assert not re.search(r"\[Fail\]|\[ASSERT\]|Fix\?", verdict)


def test_a_bio_with_several_owners_is_split_between_them(guest, workload_of, tmp_path):
    run = Run(guest, workload_of(CLEANING.format(after=LIST_FILES)), tmp_path)

    moved = {block: uid for block, uid in run.owners_by_extent().items() if block in run.last_tags}
    assert run.counter("splits") > 0
    assert len(moved) >= 256 and set(moved.values()) == {10001, 10002}
    assert all(run.last_tags[block] == (uid, "data") for block, uid in moved.items())
