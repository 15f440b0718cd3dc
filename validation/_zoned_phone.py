"""What the study of zones simulates: a small `phone-ufs4` that the guest fills and ages, in several variants."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

import kilnsim
from kilnsim.config.device import configure
from kilnsim.fullsystem.attachment import choose_attachment
from kilnsim.fullsystem.embed import Start, library
from kilnsim.fullsystem.qemu import runner
from kilnsim.fullsystem.qemu.machine import Machine, monitor_program
from kilnsim.guest.build import build_guest
from kilnsim.support.caching import cached, digest_of

DEVICE = "phone-ufs4"
SMALL = {
    "nand.pages_per_block": 24,
    "nand.blocks_per_plane": 260,
    "nand.erase_latency": "40us",
    "writebooster.size": "48MiB",
}
PAGE_MAPPED = {"dftl.cache_size": "16KiB", "dftl.log_size": "4KiB"}
ZONED = {"zns.spare": 0.01, "zns.reset_time": "18us", "zns.reset_open_time": "34us"}
WORKLOAD = Path(__file__).with_name("phone_zones_guest.toml")


@dataclass(frozen=True)
class Variant:
    schemes: tuple[str, ...] = ()
    settings: dict[str, object] = field(default_factory=dict)
    tuning: str = ""
    """Shell lines in F2FS's folder in sysfs."""
    share: float = 1
    """Of the workload's steps."""

    def overrides(self) -> dict[str, object]:
        return {**SMALL, **(ZONED if "zns" in self.schemes else PAGE_MAPPED), **self.settings}

    def workload(self, seed: int) -> str:
        work = tomllib.loads(WORKLOAD.read_text())
        work |= {"seed": seed, "size": "1356MiB", "before": work["before"] + self.tuning}
        if "zns" in self.schemes:
            work["format_options"] = "-o 14"
        for app in work["app"]:
            app |= {key: round(app[key] * self.share) for key in ("count", "warm_up") if key in app}
        return tomli_w.dumps(work)


def session(variant: Variant, seed: int) -> kilnsim.Result:
    """It stays in the cache for as long as nothing that it depends on changes."""
    config, workload = configure(DEVICE, variant.schemes, variant.overrides()), variant.workload(seed)

    def make(folder: Path) -> None:
        (path := folder / "workload.toml").write_text(workload)
        machine, start = Machine(memory_mib=256), Start("empty", seed=seed)
        runner.run_guest(
            runner.Run(config, choose_attachment(config), machine, start, verify=True, out=folder), path
        )

    facts = map(str, [build_guest().digest, config.settings, workload])
    return kilnsim.Result.load(
        cached(f"zoned-phone/{digest_of([library(), monitor_program()], facts)}", make)
    )


# F2FS collects in the background while less than 60% of the zones are free, which on a full phone is always.
_COLLECT_LATE = (
    "echo 9 > gc_no_zoned_gc_percent; echo 9 > gc_boost_zoned_gc_percent; echo 1000 > gc_no_gc_sleep_time"
)
CONVENTIONAL = Variant()
HINTS = Variant(("fdp",), {"fdp.handles": 6})
ZONES = Variant(("zns",), tuning=_COLLECT_LATE)
UNTUNED_ZONES = Variant(("zns",), share=0.1)
