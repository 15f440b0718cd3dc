import json
import random

import numpy as np
import pytest
from traces.trace_samples import GIB, KIB, MIB, SAMPLES, SECOND

from kilnsim.errors import InputError, KilnsimWarning
from kilnsim.support.batch import Batch, Flag, Kind, Op
from kilnsim.traces.replay import Replay, ReplayOptions


def joined(replay):
    return Batch._make(np.concatenate(column).tolist() for column in zip(*replay.batches(), strict=True))


def replayed(source, capacity=GIB, **options):
    return joined(Replay(source, ReplayOptions(**options), capacity))


def writes(*ranges):
    return {"op": ["write"] * len(ranges), "offset": [r[0] for r in ranges], "size": [r[1] for r in ranges]}


@pytest.fixture(params=["whole", "streamed"])
def ten(request, saved):
    """Ten writes 100 ns apart, the n-th at n * 4 KiB, on devices 7 and 3 by turns."""
    if request.param == "streamed":
        request.getfixturevalue("tiny_chunks")
    lines = (f"{1000 + 100 * n},write,{4096 * n},4096,{3 if n % 2 else 7}\n" for n in range(10))
    return saved("time_ns,op,offset,size,device\n" + "".join(lines))


def test_batches_have_the_cores_types_and_the_tags():
    tags = {
        "app": ["b", None, "a", "b"],
        "file": ["x", "y", "x", None],
        "kind": ["journal", None, "metadata", None],
    }
    flags = {"fua": [True, False, False, False], "preflush": [True, False, False, False]}
    frame = {"op": ["write", "read", "discard", "flush"], "offset": [0, 1, 2, 2 * GIB], "size": [5, 6, 7, 8]}
    replay = Replay(frame | tags | flags, ReplayOptions(), GIB)
    (batch,) = replay.batches()
    assert [np.asarray(column).dtype for column in batch] == [np.uint64] * 3 + [np.uint8] * 3 + [
        np.uint32
    ] * 2 + [np.uint64, np.uint8]
    assert all(column.c_contiguous for column in batch)
    assert Batch._make(column.tolist() for column in batch) == Batch(
        time_ns=[0, 0, 0, 0],
        offset=[0, 1, 2, 0],
        size=[5, 6, 7, 0],
        op=[Op.WRITE, Op.READ, Op.DISCARD, Op.FLUSH],
        flags=[Flag.FUA | Flag.PREFLUSH, 0, 0, 0],
        kind=[Kind.JOURNAL, Kind.DATA, Kind.METADATA, Kind.DATA],
        app=[1, 0, 2, 1],
        file=[1, 2, 1, 0],
        complete_ns=[0, 0, 0, 0],
        stream=[0, 0, 0, 0],
    )
    assert (replay.apps, replay.has_times) == (["", "b", "a"], False)


@pytest.mark.parametrize(
    ("options", "times", "blocks"),
    [
        ({}, range(0, 1000, 100), range(10)),
        ({"time_scale": 0.25}, range(0, 250, 25), range(10)),
        ({"limit": 2, "repeat": 2, "keep_start": True}, [1000, 1100, 2100, 2200], [0, 1, 0, 1]),
        ({"repeat": 3}, range(0, 3000, 100), [*range(10)] * 3),
        ({"start_ns": 250, "end_ns": 600}, [0, 100, 200], [3, 4, 5]),
        ({"limit": 2, "repeat": 2, "time_scale": 2}, [0, 200, 400, 600], [0, 1, 0, 1]),
        ({"device": "3"}, range(0, 1000, 200), [1, 3, 5, 7, 9]),
        ({"device": "3", "start_ns": 200, "limit": 2}, [0, 200], [3, 5]),
    ],
)
def test_selection_and_timing(ten, options, times, blocks):
    batch = replayed(ten, **({"device": "shared"} | options))
    assert (batch.time_ns, batch.offset) == (list(times), [4096 * block for block in blocks])


def test_devices_lie_side_by_side_and_the_default_says_so(ten):
    expected = [4096 * n + MIB * (n % 2) for n in range(10)]
    assert replayed(ten, device="all").offset == expected
    replay = Replay(ten, ReplayOptions(), GIB)
    with pytest.warns(KilnsimWarning, match="2 devices, replayed side by side"):
        assert joined(replay).offset == expected
    assert replay.notes()["device_offsets"] == {"7": 0, "3": MIB}


def test_progress_rises_to_one_and_notes_count_one_pass(ten):
    replay = Replay(ten, ReplayOptions(repeat=2, device="3", start_ns=200), GIB)
    progress = [replay.fraction_done for _ in replay.batches()]
    assert progress == sorted(progress)
    assert 0 < progress[0] <= 0.5
    assert replay.fraction_done == 1
    notes = json.loads(json.dumps(replay.notes()))
    assert (notes["format"], notes["before_window"], notes["on_other_devices"]) == ("csv", 2, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "5"}, "one of its 2 devices: '7', '3'"),
        ({"start_ns": SECOND}, "ends before the window"),
        ({"start_ns": 110, "end_ns": 120}, "no requests in the window"),
        ({"time_scale": 1e18, "device": "all"}, "146 years"),
        ({"time_scale": 0}, "time_scale must"),
        ({"time_scale": float("nan")}, "time_scale must"),
        ({"keep_start": True, "start_ns": 1}, "keep one"),
        ({"repeat": 0}, "repeat must"),
        ({"limit": 0}, "limit must"),
        ({"start_ns": 5, "end_ns": 5}, "end after it starts"),
        ({"fit": "wrap"}, "refuse, fold, compact"),
    ],
)
def test_bad_options(ten, options, message):
    with pytest.raises(InputError, match=message):
        replayed(ten, **options)


@pytest.mark.parametrize("options", [{"time_scale": 2}, {"end_ns": 5}, {"device": "0"}, {"format": "csv"}])
def test_options_that_cannot_apply_are_refused(options):
    with pytest.raises(InputError, match=r"no times|no devices|no format"):
        replayed(writes((0, 1)), **options)


def test_requests_of_no_length_are_counted():
    replay = Replay(writes((0, 0), (8, 1)), ReplayOptions(), GIB)
    with pytest.warns(KilnsimWarning, match="1 request.* of length 0"):
        assert joined(replay).offset == [8]
    assert replay.notes()["zero_length_skipped"] == 1


def test_a_trace_that_does_not_fit_is_refused_with_the_choices(saved):
    path = saved(SAMPLES["msr"])
    assert len(replayed(path, 3 * MIB + 4096).op) == 3
    with pytest.raises(InputError, match=r"line 3: .*--fit compact.*--fit fold"):
        replayed(path, 3 * MIB + 4095)


def test_folding_keeps_alignment_and_every_request():
    capacity = 200 * MIB + 12 * KIB
    trace = writes((5 * KIB, 512), (403 * MIB + 512, 4096), (400 * MIB - 4096, 8192))
    replay = Replay(trace, ReplayOptions(fit="fold"), capacity)
    batch = joined(replay)
    assert (batch.offset, batch.size) == ([5 * KIB, 3 * MIB + 512, 199 * MIB - 4096], [512, 4096, 8192])
    assert (replay.notes()["folded"], replay.notes()["moved_back_from_end"]) == (2, 1)


def test_folding_shortens_only_a_discard():
    assert replayed({"op": ["discard"], "offset": [MIB], "size": [8 * GIB]}, fit="fold")[1:3] == ([0], [GIB])
    with pytest.raises(InputError, match="larger than the device"):
        replayed(writes((0, 2 * GIB)), fit="fold")


def test_compaction_squeezes_out_whole_mebibytes():
    trace = writes((900 * GIB + 512, 4096), (7 * GIB - 4096, 8192), (900 * GIB, 512))
    assert replayed(trace, fit="compact").offset == [2 * MIB + 512, MIB - 4096, 2 * MIB]


def test_compaction_takes_smaller_pieces_only_when_it_must():
    trace = writes(*((n * GIB, 4096) for n in range(16)))
    assert replayed(trace, MIB, fit="compact").offset == [n * 64 * KIB for n in range(16)]
    with pytest.raises(InputError, match="touches 64 KiB, more than the device's 60 KiB"):
        replayed(trace, 60 * KIB, fit="compact")


def test_a_compacted_discard_covers_what_it_covered():
    trace = {"op": ["write", "discard", "discard"], "offset": [GIB, 0, 3 * GIB], "size": [4096, 2 * GIB, MIB]}
    replay = Replay(trace, ReplayOptions(fit="compact"), 4 * MIB)
    with pytest.warns(KilnsimWarning, match="left out 1 discard"):
        assert joined(replay)[1:3] == ([0, 0], [4096, MIB])
    assert (replay.notes()["discards_shortened"], replay.notes()["discards_of_untouched_space_skipped"]) == (
        1,
        1,
    )


def test_compaction_maps_sectors_one_to_one_and_in_order():
    draw = random.Random(1)
    ranges = [
        (draw.randrange(40) * GIB + draw.randrange(200) * 512, draw.randrange(1, 60) * 512)
        for _ in range(300)
    ]
    batch = replayed(writes(*ranges), 6 * MIB, fit="compact")
    moves = {
        (old + step, new + step)
        for (old, size), new in zip(ranges, batch.offset, strict=True)
        for step in range(0, size, 512)
    }
    places = [new for _, new in sorted(moves)]
    assert len(moves) == len(dict(moves))
    assert places == sorted(set(places))
    assert places[-1] < 6 * MIB
    assert all((old - new) % 4096 == 0 for old, new in moves)


def test_sizes_that_round_alike_are_given_in_bytes(saved):
    path = saved(f"op,offset,size\nwrite,{100 * GIB},512\n")
    with pytest.raises(
        InputError, match="at 107,374,182,912 bytes, beyond the device's 107,374,182,400 bytes"
    ):
        list(Replay(path, ReplayOptions(), 100 * GIB).batches())
