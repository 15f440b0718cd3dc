"""Says what a finished run's figures would not lead one to suspect."""

from kilnsim.config.precondition import is_aged_under_own_writes
from kilnsim.errors import InputError, warn
from kilnsim.results.handles import handle_warnings
from kilnsim.results.losses import loss_text
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.result import Result
from kilnsim.results.zones import zone_warnings


def _victims_needed(result: Result) -> int:
    """A victim is a whole superblock here, so a short run sees only one."""
    flows = result["workload.flow"]
    is_aged_under_skew = is_aged_under_own_writes(result["workload.precondition"], result["config"], flows)
    if not (is_aged_under_skew and result["host.writes"]):
        return 0
    if any(float(flow.get("zipf_exponent", 0)) > 0.9 for flow in flows):
        return 8
    return int(any(flow.get("pattern") in ("hot-cold", "regions") for flow in flows))


def warn_of_surprises(result: Result) -> None:
    reached = result["lifetime"].get("reached")
    if reached is False and not result["lifetime.worn_out"]:
        warn(
            f"the run ended after 73 years, before {result['workload.until']}: lower time_scale, or nand.endurance"
        )
    if result["lifetime.worn_out"]:
        if not reached:
            warn("the device wore out, and the run ended there")
    elif "power_cut_ns" not in result["workload"] and not any(
        result["host"].get(count) for count in (*OPERATIONS.values(), "failed")
    ):
        raise InputError(
            f"{result['workload.name']} left no request to measure: shorten the warm-up, or widen the window"
        )
    if result["config"].get("writebooster.user_space") == "preserve" and result["host.writes"]:
        buffer = result["schemes.writebooster"]
        if not (buffer["size_bytes"] or buffer["buffered_bytes"]) and (buffer["life_used"] or 0) < 1:
            warn(
                "WriteBooster has no buffer, since the device is too full to lend it blocks; "
                "--precondition used, or a lower --fill, changes that"
            )
    if result["window"].get("precondition_cut_short"):
        warn(
            "the device has not reached the steady state of these writes, so garbage collection and placement may "
            "do far better in the long run. Use a smaller device, or raise sim.precondition_limit; a workload with "
            "a trace or a late flow needs a warm-up instead. To measure on a drive that small random writes have aged, "
            'set sim.steady_writes = "uniform"'
        )
    for warning in handle_warnings(result):
        warn(warning)
    for message in zone_warnings(result.parts()[0]):
        warn(message)
    if (needed := _victims_needed(result)) and result["cleaning.victims"] < needed:
        warn(
            "under this skew, garbage collection's victims are by turns much emptier and much fuller than the mean, and "
            f"the run finished only {result['cleaning.victims']}. Its IOPS and write amplification may be a third off "
            f"those of the long run: make it long enough for {needed}"
        )
    if loss := loss_text(result["errors"]):
        warn(loss)
    if (
        result["workload.precondition"] == "empty"
        and result["host.reads"]
        and not result["nand.reads_by_cause.host"]
    ):
        warn("no read reached the flash, since the device began empty; --precondition full changes that")
