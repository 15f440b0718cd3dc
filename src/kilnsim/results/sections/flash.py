"""What the run did to the flash: write amplification, wear and lifetime."""

from kilnsim.results.ageing import ageing_lines
from kilnsim.results.figures import flattened
from kilnsim.results.handles import handle_notes, used_handles
from kilnsim.results.nulls import null_notes, why_null
from kilnsim.results.text import Figures, duration_text, number, table, wrapped
from kilnsim.results.wording import part_name
from kilnsim.support.sizes import size_text


def _withheld(result: Figures, name: str, figure: str) -> list[str]:
    return wrapped(null_notes([(name, why_null(flattened(result), figure))]))


def amplification_lines(result: Figures) -> list[str]:
    if result["write_amplification"] is None:
        return _withheld(result, "write amplification", "write_amplification")
    causes = sorted(
        result["write_amplification_by_cause"].items(), key=lambda cause: (cause[0] != "host", -cause[1])
    )
    rows = [[f"  {part_name(cause)}", number(share, 3)] for cause, share in causes if share]
    lines = table([["Write amplification", number(result["write_amplification"], 3)], *rows])
    places = {
        "the RAM region": result.get("ram"),
        "NVM": result.get("nvm"),
        "the log region": result["schemes"].get("pram-log"),
    }
    lines += [
        f"  not counted: {size_text(held['resident_bytes'])} that is still in {place}"
        for place, held in places.items()
        if held
    ]
    return lines + wrapped(_window_notes(result), "  ")


def _window_notes(result: Figures) -> list[str]:
    """Only what is more than a hundredth of the bytes programmed."""
    notes = {
        "closing_bytes_programmed": "counted: {} programmed after the last request, to empty the cache and "
        "win back the free space that the run used",
        "left_out_bytes_programmed": "not counted: {} programmed to win back space that was used before the run",
    }
    window, programmed = result.get("window", {}), result["nand"]["bytes_programmed"]
    has_own_host = "guest" not in result and not {"warmup_requests", "paced"} & result["workload"].keys()
    if "power_loss" in result or has_own_host:  # only then may the window have been left open
        notes["unpaid_bytes"] = (
            "not counted: whatever it takes to win back {} of free space and cache that the run used"
        )
    return [
        note.format(size_text(window[key]))
        for key, note in notes.items()
        if window.get(key, 0) > programmed / 100
    ]


def handle_lines(result: Figures) -> list[str]:
    if not (fdp := result["schemes"].get("fdp")):
        return []
    rows = [
        [
            f"  {handle}",
            size_text(own["host_bytes"]),
            size_text(own["copied_bytes"]),
            number(own["write_amplification"], 3),
        ]
        for handle, own in used_handles(fdp)
    ]
    if fdp["aged_copied_bytes"]:
        rows.append(["  preconditioned", "", size_text(fdp["aged_copied_bytes"]), ""])
    return table([["FDP handle", "written", "copied", "amplification"], *rows]) + wrapped(
        handle_notes(result), "  "
    )


def flash_lines(result: Figures) -> list[str]:
    nand, wear, lifetime = result["nand"], result["wear"], result["lifetime"]
    lines = [
        f"Flash: {nand['reads']:,} page reads ({result['errors']['read_retries']:,} retries), "
        f"{nand['programs']:,} page programs, {nand['erases']:,} erases",
        f"Wear: {wear['min_erases']:,} to {wear['max_erases']:,} P/E cycles a block, mean {number(wear['mean_erases'], 3)}; "
        f"{wear['bad_blocks']:,} blocks bad, {wear['retired_blocks']:,} retired",
    ]
    lines += ageing_lines(result)
    if healing := result.get("healing"):
        lines.append(
            f"Heatings: {healing['heatings']:,}, {number(healing['mean_interval_s'])} s apart on average and "
            f"{number(healing['shortest_interval_s'], 3)} s at the least"
        )
    if lifetime.get("reached"):
        lines.append(
            f"Lifetime: {result['workload']['until']} after {size_text(result['host']['bytes_written'])} of host writes and "
            f"{duration_text(result['simulated_s'] / 86400)}, in pass {lifetime['passes']:,}"
        )
    elif lifetime["worn_out"]:
        lines.append(
            f"Lifetime: worn out, after {size_text(result['host']['bytes_written'])} of host writes in this run"
        )
    elif lifetime["host_bytes_left"] is not None:
        days = lifetime["days_left"]
        time = "" if days is None else f", or {duration_text(days)} at this pace"
        lines.append(
            f"Projected lifetime: {size_text(lifetime['host_bytes_left'])} more of host writes{time}"
        )
    else:
        lines += _withheld(result, "projected lifetime", "lifetime.host_bytes_left")
    return lines
