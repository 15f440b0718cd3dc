"""The folder of fio jobs that a user runs on a drive, and the results that come back in it. Nothing here runs them."""

from pathlib import Path

from kilnsim.calibrate.drive.kind import Measured
from kilnsim.calibrate.drive.kinds import KINDS
from kilnsim.calibrate.drive.steps import Options, Outputs
from kilnsim.errors import InputError, warn
from kilnsim.support.outputs import Content, Output, kinds, prepare_outputs, write_together

SCRIPT = "measure.sh"
WARNING = (
    "THESE JOBS ERASE THE DRIVE. All data on it is lost for good. They also write it over some dozens of times,",
    "which takes many hours and uses up some of its life.",
)
_HEAD = "".join(f"# {line}\n" for line in (f"{kinds.MARK}.", *WARNING))
_SHARED: Options = {"filename": "${DRIVE}", "allow_file_create": 0, "direct": 1, "ioengine": "libaio"}
_PREAMBLE = f"""\
# Usage, as root: sh {SCRIPT} DRIVE. It needs fio and blkdiscard, and nvme-cli or smartctl for the counters.
# A trial that has its folder in results/ is not run again.
set -eu
export DRIVE="${{1:?give the drive to erase and measure, as in: sh {SCRIPT} /dev/disk/by-id/NAME}}"
case $DRIVE in /*) ;; *) echo "Give the drive's whole path." >&2; exit 2 ;; esac
cd "$(dirname "$0")"
ROOT=$PWD
echo "{" ".join(WARNING)}"
printf 'To go on, type "erase %s": ' "$DRIVE"
read -r answer
[ "$answer" = "erase $DRIVE" ] || {{ echo "Nothing was done." >&2; exit 2; }}

# Few drives answer more than one of these.
counters() {{
    nvme ocp smart-add-log "$DRIVE" 2>&1 || true
    smartctl -A "$DRIVE" 2>&1 || true
    case $(nvme id-ctrl "$DRIVE" 2>&1 | grep '^vid') in
        *0x8086 | *0x25e) nvme intel smart-log-add "$DRIVE" 2>&1 || true ;;
    esac
}}
"""


def write_jobs(folder: str | Path) -> Path:
    """Writes the job files, and the script that runs them, whose path this returns."""
    folder, script = Path(folder), _HEAD + _PREAMBLE
    files: dict[Path, Content] = {}
    for trial in (trial for kind in KINDS for trial in kind.trials()):
        results = f'"$ROOT/results/{trial.name}"'
        lines = [f"echo {trial.name}", f'JOBS="$ROOT/jobs/{trial.name}"']
        lines += [f"mkdir -p {results}.part", f"cd {results}.part", *(step.command for step in trial.steps)]
        lines.append(f"mv {results}.part {results}")
        script += "".join([f"\nif [ ! -d {results} ]; then\n", *(f"    {line}\n" for line in lines), "fi\n"])
        for name, sections in (each for step in trial.steps for each in step.job_files.items()):
            texts = [_section(*each) for each in {"global": _SHARED, **sections}.items()]
            files[folder / "jobs" / trial.name / f"{name}.fio"] = "\n".join([_HEAD, *texts])
    files[folder / SCRIPT] = script
    outputs = {Output(path, kinds.DRIVE_JOB): content for path, content in files.items()}
    prepare_outputs(outputs)
    write_together(outputs)
    return folder / SCRIPT


def _section(name: str, options: Options) -> str:
    return "".join([f"[{name}]\n", *(f"{key}={value}\n" for key, value in options.items())])


def read_results(folder: Path, *, skip_damaged: bool = False) -> Measured:
    measured: Measured = {}
    missing = []
    for kind in KINDS:
        for trial in kind.trials():
            if not (results := folder / "results" / trial.name).is_dir():
                missing.append(trial.name)
                continue
            try:
                rows = trial.read(Outputs(results, skip_damaged))
            except InputError:
                raise
            except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
                raise InputError(
                    f"{results} is not as {SCRIPT} leaves it ({error!r}): remove it, and measure again"
                ) from error
            if rows:
                measured.setdefault(kind, []).extend(rows)
    if not measured:
        raise InputError(f"{folder} has no results: give the folder of --write-jobs, once {SCRIPT} has run")
    if missing:
        warn(f"{folder} has no results of {', '.join(missing)}")
    return measured
