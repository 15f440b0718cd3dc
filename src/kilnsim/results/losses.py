"""What a reader must be told of pages that could not be read."""

from collections.abc import Mapping
from typing import Any

from kilnsim.support.sizes import size_text


def loss_text(errors: Mapping[str, Any]) -> str:
    """Empty if every page was read or rebuilt."""
    pages = errors.get(
        "lost_pages", errors["uncorrectable_reads"]
    )  # a stored result may have only the second
    if not pages:
        return ""
    cause = f"{pages:,} flash reads were beyond the code (ECC), read retry and any parity"
    if "lost_bytes" not in errors:
        return f'{cause}: a real drive would have lost data, as this one does with ecc.uncorrectable = "fail"'
    return (
        f"{cause}: {size_text(errors['lost_bytes'])} of the host's data is lost. Reads of lost data count in "
        "host.failed, and not in the latencies"
    )
