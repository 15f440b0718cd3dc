import random

import pytest
from traces.trace_samples import SECOND, read_all

from kilnsim.errors import InputError, KilnsimWarning
from kilnsim.traces.trace import Trace

DAY = 86_400 * SECOND
YEAR = 365 * DAY


@pytest.fixture
def stamped(saved):
    """A trace whose n-th line has the n-th time and the offset n."""
    return lambda times: saved(
        "time_ns,op,offset,size\n" + "".join(f"{t},read,{n},1\n" for n, t in enumerate(times))
    )


@pytest.mark.parametrize("seed", range(5))
def test_small_disorder_is_sorted_and_ties_keep_their_order(stamped, tiny_chunks, seed):
    draw = random.Random(seed)
    times = [0] + [n + draw.randrange(4) * (n % 30 < 10) for n in range(90)]
    requests = read_all(stamped(times))
    assert requests.select("time_ns", "offset").rows() == sorted((t, n) for n, t in enumerate(times))


def test_steps_back_are_counted(stamped):
    notes = Trace(stamped([10, 30, 20, 50, 45])).notes()
    assert (notes["steps_back_sorted"], notes["longest_step_back_ns"]) == (2, 10)


def test_large_disorder_is_refused_unless_all_is_sorted(stamped, tiny_chunks):
    path = stamped([*range(100, 160), 3])
    with pytest.raises(InputError, match=r"line 62: earlier .*convert --sort"):
        read_all(path)
    assert next(Trace(path, sort_all=True).frames())["offset"][0] == 60


def test_a_long_step_back_is_reported(stamped):
    with pytest.warns(KilnsimWarning, match="steps back by 600 s"):
        read_all(stamped([600 * SECOND, 0]))


def test_a_pause_of_days_is_idle_time(stamped):
    assert read_all(stamped([5, 6 * DAY + 5]))["time_ns"].to_list() == [0, 6 * DAY]


def test_a_jump_is_closed_while_two_clocks_alternate(stamped, tiny_chunks):
    new = 44 * YEAR
    with pytest.warns(KilnsimWarning, match=r"clock jumps 1 time.*line 4"):
        requests = read_all(stamped([100, 200, new, 150, new + 30, 205, new + 70]))
    assert requests.select("time_ns", "offset").rows() == [
        (0, 0), (50, 3), (100, 1), (100, 2), (105, 5), (130, 4), (170, 6),
    ]  # fmt: skip


def test_a_jump_backwards_is_closed_too(stamped):
    with pytest.warns(KilnsimWarning, match="clock jumps"):
        assert read_all(stamped([YEAR, YEAR + 10, 5, 25]))["time_ns"].to_list() == [0, 10, 10, 30]


def test_no_latency_spans_a_jump(saved):
    text = f"time_ns,op,offset,size,complete_ns\n10,read,0,1,{YEAR}\n{YEAR},read,0,1,{YEAR + 7}\n"
    with pytest.warns(KilnsimWarning, match="clock jumps"):
        assert read_all(saved(text))["complete_ns"].to_list() == [None, 7]


def test_a_frame_that_joins_two_long_logs_is_interleaved():
    days = [0, 20, 40, 60, 1, 21, 41, 61]
    frame = {"time_ns": [day * DAY for day in days], "op": ["read"] * 8, "offset": [0] * 8, "size": [1] * 8}
    assert read_all(frame)["time_ns"].to_list() == [day * DAY for day in sorted(days)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("1538323200,2048,8,1,1063", "whole seconds"), ("8,0 0 1 0.5 0 C W 8 + 8 [0]", "only completions")],
)
def test_times_that_are_no_true_arrivals_are_reported(saved, text, message):
    with pytest.warns(KilnsimWarning, match=message):
        read_all(saved(text))
