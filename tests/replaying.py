"""Runs a few hand-written requests on `ideal`, with every read checked."""

import polars as pl

import kilnsim

US = 1000
PAGE = 4096


def replay(*requests, precondition="full", flow=None, schemes=(), **groups):
    """Each request is (time in ns, op, offset, size), and may end with a dict of further columns.

    Keywords set keys: nand={"channels": 2}. Several lists of requests, each with its flow's keys, go in `flow`.
    """
    flows = [{"trace": frame(requests), **(flow or {})}]
    return run_flows(flows, precondition=precondition, schemes=schemes, **groups)


def frame(requests):
    rows = [
        {
            "time_ns": time,
            "op": op,
            "offset": offset,
            "size": size,
            "fua": False,
            "preflush": False,
            **dict(*more),
        }
        for time, op, offset, size, *more in requests
    ]
    return pl.DataFrame(rows)


def run_flows(flows, precondition="full", schemes=(), **groups):
    workload = {"precondition": precondition, "flow": flows}
    return kilnsim.run("ideal", workload, schemes, groups, verify=True, log_requests=True)


def simulate(precondition="full", warmup=0, untimed=False, device=None, schemes=(), seed=1, **flow):
    """One synthetic flow, without a log."""
    workload = {"precondition": precondition, "warmup_requests": warmup, "flow": [flow]}
    return kilnsim.run("ideal", workload, schemes, device, untimed=untimed, seed=seed)


def latencies(result):
    """In ns, in the order of arrival within each flow."""
    return result.requests.sort("flow", "number")["latency_ns"].to_list()


def read(page, time=0, pages=1):
    return time, "read", page * PAGE, pages * PAGE


def write(page, time=0, pages=1, **more):
    return time, "write", page * PAGE, pages * PAGE, more


def flush(time):
    return time, "flush", 0, 0
