"""The summary's lines on what errors cost a run."""

from collections.abc import Mapping
from typing import Any


def ageing_lines(result: Mapping[str, Any]) -> list[str]:
    errors, lines = result["errors"], []
    if errors.get("retried_reads") or errors.get("soft_decodes"):
        share = errors["retried_reads"] / result["nand"]["reads"]
        soft = f"; {errors['soft_decodes']:,} decoded softly" if "soft_decodes" in errors else ""
        lines.append(
            f"Read retry: {100 * share:.3g}% of page reads, up to {errors['most_retries']} times{soft}; "
            f"mean RBER {errors['mean_raw_bit_error_rate']:.2g}"
        )
    for job, words in {"refresh": "Refresh", "read_reclaim": "Read reclaim, against read disturb"}.items():
        if (counts := result.get(job)) and counts["victims"] + counts["migrations"] + counts["units_moved"]:
            in_slc_mode = f", and {counts['migrations']:,} in SLC mode" if counts["migrations"] else ""
            lines.append(
                f"{words}: {counts['units_moved']:,} units moved from "
                f"{counts['victims']:,} victims{in_slc_mode}"
            )
    return lines
