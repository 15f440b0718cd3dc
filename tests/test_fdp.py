"""Placement hints, and the handles that they select under `--with fdp`."""

import polars as pl
import pytest
from replaying import PAGE, frame, replay, write

import kilnsim
from kilnsim.errors import KilnsimWarning
from kilnsim.traces.convert import convert

SMALL = {"nand.blocks_per_plane": 256, "nand.pages_per_block": 16, "ftl.spare": 0.2}


def two_logs(streams=(1, 2), schemes=("fdp",), keys=None, warmup=40_000, **options):
    """Each has half of the addresses, and one is four times as fast."""
    flows = [
        {"pattern": "sequential", "offset": offset, "span": "50%", "rate": rate, "duration": "20s"}
        | {"arrivals": "even"}
        | ({"stream": stream} if stream else {})
        for offset, rate, stream in zip(("0%", "50%"), (400, 100), streams, strict=True)
    ]
    workload = {"precondition": "steady", "warmup_requests": warmup, "flow": flows}
    return kilnsim.run("ideal", workload, schemes, SMALL | (keys or {}), **{"untimed": True} | options)


def written(result):
    """Pages by handle."""
    handles = result["schemes.fdp.handles"]
    return {int(name): each["host_bytes"] // PAGE for name, each in handles.items() if each["host_bytes"]}


@pytest.mark.parametrize("isolation", ["initial", "persistent"])
def test_logs_of_unlike_speed_are_copied_only_when_they_share_a_handle(isolation):
    keys = {"fdp.isolation": isolation}
    # The slow log has a fifth of the writes: validation/fdp.py derives 1 + 1/5 and 1 / (1 - 1/5).
    assert 1.2 < two_logs((1, 1), keys=keys)["write_amplification"] < 1.25
    apart = two_logs(keys=keys, verify=True)
    assert apart["write_amplification"] == 1
    assert written(apart) == {n + 1: flow["host"]["writes"] for n, flow in enumerate(apart["flows"])}
    assert apart["lifetime.host_bytes_left"] > 0


def test_a_cache_in_which_the_handles_interleave_keeps_them_apart():
    keys = {"cache.size": "64KiB", "nand.pages_per_program": 2}
    result = two_logs(keys=keys, untimed=False, verify=True)
    assert result["write_amplification"] == pytest.approx(1, abs=0.005)


def test_handles_in_step_keep_every_plane_busy():
    """The cache has room for two programs on each plane, and four that are gathering, with little to spare."""
    nand = {"channels": 4, "planes_per_die": 2, "page_size": "16KiB"}
    keys = {"nand": nand, "cache": {"size": "384KiB", "destage_level": 0}}
    keys |= {"ftl.mapping_unit": "4KiB", "firmware.write_command": "1us"}
    flows = [
        {"pattern": "sequential", "offset": f"{20 * n}%", "span": "20%", "stream": n, "requests": 2000}
        for n in range(4)
    ]
    result = kilnsim.run("ideal", {"precondition": "empty", "flow": flows}, ["fdp"], keys)
    assert result["host.mb_per_s"] == pytest.approx(8 * 16384 / 200, rel=0.03)


def test_a_device_without_streams_ignores_them():
    hinted, plain = (two_logs(streams, (), warmup=0, untimed=False).to_dict() for streams in ((1, 2), (0, 0)))
    for figures in hinted, plain:
        del figures["workload"], figures["slowest"]
    assert hinted == plain


def test_a_short_run_on_an_aged_device_says_that_it_is_not_in_balance():
    flow = {"pattern": "sequential", "stream": 1, "requests": 1500}
    with pytest.warns(KilnsimWarning, match="not yet that of these hints"):
        result = kilnsim.run(
            "ideal",
            {"precondition": "steady", "flow": [flow]},
            ["fdp"],
            SMALL | {"sim.steady_writes": "uniform"},
        )
    assert result["schemes.fdp.aged_copied_bytes"] == result["cleaning.units_moved"] * PAGE > 0
    assert result["lifetime.host_bytes_left"] is None
    assert "not yet that of these hints" in str(result)


def test_a_hint_beyond_the_handles_goes_to_the_first():
    with pytest.warns(KilnsimWarning, match="8.* KiB had a hint above 7"):
        result = replay(write(0, stream=7), write(1, pages=2, stream=8), write(4, stream=0), schemes=["fdp"])
    assert written(result) == {0: 3, 7: 1}
    assert result.requests.sort("number")["stream"].to_list() == [7, 8, 0]


def test_each_handle_is_charged_for_the_copies_of_its_own_data():
    flows = [
        {"pattern": "sequential", "span": "6400KiB", "stream": 1, "requests": 100 * 16},
        {"offset": "50%", "stream": 2, "requests": 5000},
    ]
    result = kilnsim.run("ideal", {"precondition": "empty", "flow": flows}, ["fdp"], SMALL, untimed=True)
    log, scattered = (result["schemes.fdp.handles"][name] for name in "12")
    assert log["write_amplification"] == 1
    assert scattered["copied_bytes"] == result["cleaning.units_moved"] * PAGE > 0


APPS = [
    (0, "read", 0, PAGE, {"app": "reader"}),
    *(write(n, pages=n, app=app) for n, app in enumerate("abc", 1)),
]


@pytest.mark.parametrize(
    ("more", "flow", "handles", "expected"),
    [
        ([write(9, app=None)], {}, 8, {0: 1, 1: 1, 2: 2, 3: 3}),
        ([], {}, 3, {1: 4, 2: 2}),
        ([], {}, 1, {0: 6}),
        ([], {"stream": 0}, 8, {0: 6}),
        ([], {"stream": 5}, 8, {5: 6}),
        ([write(9, app="a", stream=4)], {}, 8, {0: 6, 4: 1}),
        ([write(9, app="a", stream=4)], {"stream": 5}, 8, {4: 1, 5: 6}),
    ],
)
def test_apps_stand_in_where_neither_trace_nor_flow_has_hints(more, flow, handles, expected):
    assert written(replay(*APPS, *more, flow=flow, schemes=["fdp"], fdp={"handles": handles})) == expected


def test_a_first_hint_that_comes_late_is_refused():
    rows = 140_000
    trace = pl.DataFrame({"op": "write", "offset": 0, "size": PAGE, "app": "a", "stream": [0] * rows + [1]})
    with pytest.raises(kilnsim.InputError, match=r"row 140,?000: the first placement hint comes this late"):
        kilnsim.run("ideal", trace, ["fdp"], untimed=True)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("op,offset,size,stream\nW,0,4096,3\nW,0,8192,\n", {}),
        ("op,offset,size,Write Hint\nW,0,4096,3\nW,0,8192,0\n", {}),
        ("3 W 0 4096\n0 W 0 8192\n", {"columns": "hint=1,op=2,offset=3,size=4"}),
    ],
)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_trace_s_hints_are_read_and_converted(tmp_path, text, options, ending):
    (source := tmp_path / "trace.txt").write_text(text)
    convert(source, target := tmp_path / f"converted.{ending}", **options)
    for trace, keys in (source, options), (target, {}):
        assert written(kilnsim.run("ideal", trace, ["fdp"], **keys)) == {0: 2, 3: 1}


def test_a_hint_is_one_byte():
    with pytest.raises(kilnsim.InputError, match="a placement hint from 0 to 255"):
        kilnsim.run("ideal", frame([write(0, stream=256)]))


def test_the_group_number_of_a_ufs_write_is_its_hint(tmp_path):
    (trace := tmp_path / "trace.txt").write_text(
        "".join(
            f" app-1 [001] ..... 1.00000{tag}: ufshcd_command: send_req: 1d84000.ufshc: tag: {tag}, DB: 0x0, "
            f"size: {4096 * tag}, IS: 0, LBA: 1, opcode: 0x2a (WRITE_10), group_id: {group}\n"
            for tag, group in ((1, "0x0"), (2, "0x3"))
        )
    )
    assert written(kilnsim.run("ideal", trace, ["fdp"])) == {0: 1, 3: 2}


def job_file(folder, options):
    (path := folder / "jobs.fio").write_text("\n".join(f"[a] direct=1 rw=write size=8k {options}".split()))
    return path


@pytest.mark.parametrize(
    ("options", "handle"),
    [
        ("fdp=1 fdp_pli=3", 3),
        ("dataplacement=fdp plids=6 plid_select=random", 6),
        ("dataplacement=streams plids=1", 1),
        ("fdp=0 fdp_pli=3", 0),
        ("write_hint=long", 4),
        ("write_hint=none", 0),
    ],
)
def test_a_fio_job_s_hint(tmp_path, options, handle):
    assert written(kilnsim.run("ideal", job_file(tmp_path, options), ["fdp"])) == {handle: 2}


@pytest.mark.parametrize(
    "options",
    ["fdp=1", "fdp=1 plids=1,2", "fdp plids=256", "fdp plids=1 write_hint=short", "plid_select=scheme"],
)
def test_a_fio_job_without_one_clear_hint_is_refused(tmp_path, options):
    with pytest.raises(kilnsim.InputError, match=f"{options.split()[-1]}: "):
        kilnsim.run("ideal", job_file(tmp_path, options), ["fdp"])


def test_a_policy_in_python_sees_the_hint():
    class ByHint(kilnsim.PlacementPolicy):
        def streams(self):
            return [kilnsim.Stream(copies_go_to=0)] * 3

        def choose(self, write, _before):
            return write.tags.stream

    assert two_logs(schemes=(), keys={"ftl.placement": ByHint})["write_amplification"] == 1


def test_a_hint_waits_with_its_data_in_a_saved_nvm(tmp_path):
    def run(stream, **options):
        flow = {"pattern": "sequential", "offset": f"{stream}MiB", "stream": stream, "requests": 40}
        keys = {"nvm.size": "192KiB"}
        return kilnsim.run("ideal", {"flow": [flow]}, ["fdp", "lrfu"], keys, verify=True, **options)

    run(1, save_state=tmp_path / "saved.zip")
    assert 1 in written(run(2, load_state=tmp_path / "saved.zip"))


def test_too_many_handles_for_the_spare_are_refused():
    with pytest.raises(kilnsim.InputError, match=r"Raise ftl.spare to .*, or lower fdp.handles"):
        two_logs(keys={"fdp.handles": 32, "fdp.isolation": "persistent"})
