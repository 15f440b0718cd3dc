"""`kilnsim plugin`: start, compile and test a policy of your own."""

import shlex
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options
from kilnsim.cli.parsing import Argument, Group, Option
from kilnsim.config import templates
from kilnsim.config.documents import as_settings
from kilnsim.errors import InputError, RunError
from kilnsim.policies.plugins import Plugins

_SEEDS = 100

app = Group(help="Start, compile and test a policy of your own.")


@app.add
def new(
    key: Annotated[
        str,
        Argument(
            metavar="KEY",
            help="The key that selects the policy, such as ftl.cleaning for garbage collection.",
        ),
    ],
    name: Annotated[str, Argument(metavar="NAME", help="The name of the policy, and of its files.")],
    python: Annotated[bool, Option("--python", help="Write the policy in Python.")] = False,
) -> None:
    """Write NAME.cpp, a working policy to change, and NAME.toml, a scheme that selects it."""
    files = templates.filled_in(key, name, python=python)
    for path in map(Path, files):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is there already: choose another name, or move it away")
    for file, text in files.items():
        try:
            with Path(file).open("x") as stream:
                stream.write(text)
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from error
    code, scheme = files
    print(f"Wrote {code} and {scheme}. Try them:\n")
    print(
        f"  kilnsim run ideal random-write --plugin {code} --with {scheme} --set flow.read_fraction=0.3 --verify"
    )
    print(f"  kilnsim plugin test {code}")


@app.add
def build(file: Annotated[Path, Argument(metavar="FILE", help="A plug-in in C++.")]) -> None:
    """Compile a plug-in, and print the path of its library, for kilnsim_open_with_plugins or --plugin."""
    libraries = Plugins.of([file]).libraries
    if not libraries:
        raise InputError(
            f"{file} is not in C++, so there is nothing to compile: give it to --plugin as it is"
        )
    print(libraries[0])


@app.add
def test(
    file: Annotated[Path, Argument(metavar="FILE", help="A plug-in's source, in C++ or Python.")],
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", help=f"The number of random devices. By default it is {_SEEDS}."),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**63, metavar="S", help="Run only the random device of this seed.")
    ] = None,
    assignments: options.Assignments = None,
) -> None:
    """Run each policy of a file on random devices, with the data checker and the consistency checks.

    A plug-in in C++ runs under ASan and UBSan.
    """
    from kilnsim.simulation.property_test import trials

    if seeds is not None and seed is not None:
        raise InputError("--seed runs one device, and --seeds many: give one of them")
    chosen = range(seeds or _SEEDS) if seed is None else range(seed, seed + 1)
    for trial in trials(file.expanduser(), as_settings(options.overrides(assignments))):
        keys = [f"{key}={value}" for key, value in trial.keys.items()]
        if failure := trial.first_failure(chosen):
            again = ["kilnsim", "plugin", "test", str(file), "--seed", str(failure.seed)]
            again += [word for each in keys for word in ("--set", each)]
            raise RunError(
                f"seed {failure.seed} fails: {failure.fault}\n\nTo repeat it:\n  {shlex.join(again)}"
            )
        print(f"{' '.join(keys) or file}: passed on {len(chosen)} random device{'s' * (len(chosen) > 1)}")
