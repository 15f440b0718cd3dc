"""The configuration script of `kilnsim gem5 run`. It follows plan.json in gem5's output folder: a plan without
an SSD boots as far as the guest's checkpoint, and one with an SSD runs to the end. It leaves outcome.json."""

import atexit
import json
import os
import sys
import time
from pathlib import Path

import _m5
import board
import hierarchy
import m5
from cues import Cues
from m5 import objects

STALLED = 3  # an exit status
_TICKS_A_SECOND = 10**12
_SLICE = _TICKS_A_SECOND // 5000


class Run:
    def __init__(self, folder):
        self.folder = folder
        self.parent = os.getppid()
        self.plan = plan = json.loads((folder / "plan.json").read_text())
        self.system = system = board.make_system(**plan["board"], device_tree=str(folder / "system.dtb"))
        self.detailed = hierarchy.connect(system, plan["board"]["cores"], plan["cpu"])
        self.cues = Cues(folder / "system.terminal", plan.get("cues", []))
        self.is_measuring = self.has_begun = self.has_reported = False
        self.checkpoints = self.instructions_before = self.instructions_measured = 0
        self.ssd = None
        system.exit_on_work_items = True
        if "ssd" in plan:
            system.readfile = plan["job"]
            system.ssd = self.ssd = _ssd_class(plan["plugin"])(**plan["ssd"])
            self.ssd.attach(system.realview, system.iobus)
        self.root = objects.Root(full_system=True, system=system)
        m5.instantiate(plan.get("restore"))

    def to_the_end(self):
        m5.simulate(0)
        _m5.core.setLogLevel(_m5.core.LogLevel.WARN)  # or each slice would be announced
        atexit.unregister(m5.stats.dump)  # stats.txt is to hold the measurement alone
        if self.plan.get("is_measuring"):
            self.begin_measuring()
        while True:
            cause = self.next_event()
            if cause == "workbegin":
                self.begin_measuring()
            elif cause == "measure-from":
                self.checkpoint(will_measure=True)
                self.begin_measuring()
            elif cause == "workend":
                self.report()
                self.set_measuring(False)
            elif cause == "checkpoint":
                self.checkpoint(will_measure=self.is_measuring)
                if self.ssd is None:
                    return
            else:
                if self.ssd is not None and not self.has_reported:
                    self.report()
                outcome = {
                    "last_event": cause,
                    "began_measuring": self.has_begun,
                    "instructions": self.instructions_measured,
                }
                (self.folder / "outcome.json").write_text(json.dumps(outcome))
                return

    def next_event(self):
        """Runs in slices, to show progress and to notice a guest that has gone silent."""
        signs, last_sign, last_status = None, m5.curTick(), 0.0
        while (cause := self.cues.take() or m5.simulate(_SLICE).getCause()) == "simulate() limit reached":
            console_bytes = (self.folder / "system.terminal").stat().st_size
            latest = console_bytes, self.ssd is not None and self.ssd.registerWrites()
            if latest != signs:
                signs, last_sign = latest, m5.curTick()
            elif m5.curTick() - last_sign > self.plan["patience_s"] * _TICKS_A_SECOND:
                sys.exit(STALLED)
            if time.monotonic() > last_status + 0.5:
                last_status = time.monotonic()
                if os.getppid() != self.parent:
                    sys.exit("kilnsim has gone, so nobody wants this run")
                (self.folder / "instructions").write_text(str(self.instructions()))
        return cause

    def instructions(self):
        return sum(cpu.totalInsts() for cpu in (*self.system.cpu, *self.detailed))

    def set_measuring(self, wanted):
        if self.detailed and wanted != self.is_measuring:
            old, new = (self.system.cpu, self.detailed) if wanted else (self.detailed, self.system.cpu)
            m5.switchCpus(self.system, list(zip(old, new, strict=True)), verbose=False)
        self.is_measuring = wanted

    def begin_measuring(self):
        self.set_measuring(True)
        self.has_begun = True
        m5.stats.reset()
        self.instructions_before = self.instructions()

    def report(self):
        self.instructions_measured = self.instructions() - self.instructions_before
        self.ssd.writeReport(str(self.folder / "report.json"))
        m5.stats.dump()
        self.has_reported = True

    def checkpoint(self, will_measure):
        """Always of the fast CPUs, so that any model can go on from it."""
        was_measuring = self.is_measuring
        self.set_measuring(False)
        self.checkpoints += 1
        folder = self.folder / f"checkpoint-{self.checkpoints}"
        m5.checkpoint(str(folder))
        note = {**self.plan["checkpoint_note"], "is_measuring": will_measure}
        (folder / "kilnsim.json").write_text(json.dumps(note, indent=2))
        self.set_measuring(was_measuring)


def _ssd_class(plugin):
    if plugin is None:
        return objects.KilnsimSsd
    sys.path.append(plugin)
    from kilnsim_plugin import KilnsimSsd

    return KilnsimSsd


Run(Path(m5.options.outdir)).to_the_end()
