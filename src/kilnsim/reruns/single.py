"""Repeats the result of one run."""

from contextlib import suppress
from pathlib import Path

from kilnsim.reruns.causes import check_setup
from kilnsim.reruns.session import DESCRIPTION, Session
from kilnsim.reruns.setup import as_described
from kilnsim.results.percentiles import percent_in
from kilnsim.results.result import Result, result_outputs
from kilnsim.simulation.runner import DataMismatchError, run
from kilnsim.support.outputs import prepare_outputs


def repeat_result(session: Session, out: Path | None) -> None:
    folder = session.folder
    stored = Result.load(folder).parts()[0]
    setup = session.setup_of(stored, folder)
    session.check_nothing_lacks()
    prepare_outputs(result_outputs(out))
    try:
        with session.explaining(folder):
            result = run(
                setup.device,
                setup.workload,
                plugins=session.code.plugins,
                verify=setup.verify,
                untimed=not setup.timed,
                seed=setup.seed,
                load_state=setup.state,
                log_requests=(folder / "requests.parquet").exists(),
                progress=session.progress,
            )
    except DataMismatchError as error:  # which may be just what was stored
        result = error.result
    with suppress(KeyError, TypeError):  # a damaged group shows in the comparison
        asked = (key for key in stored["latency"]["all"] if key not in result["latency.all"])
        result = result.with_percentiles(filter(None, (percent_in(f"latency.all.{key}") for key in asked)))
    figures = result.parts()[0]
    figures.update(as_described(stored, figures))
    check_setup(stored, figures, session.findings)
    result.save(made := out or session.scratch / "result")
    session.compare_files(made, (output.path.name for output in result_outputs(made)), DESCRIPTION)
