"""How the program and the device of a repeated run differ from those of the stored one."""

from kilnsim.reruns.findings import Findings
from kilnsim.reruns.setup import BEFORE_IT_WAS_A_KEY, PLACES, Stored
from kilnsim.simulation.record import this_program


def check_program(stored: Stored, findings: Findings) -> None:
    """It also settles how strictly the run's fields are compared."""
    record, now = stored.get("record", {}), this_program()
    then = {"version": stored.get("version"), "core": record.get("core"), "python": record.get("python")}
    # Not the core's digest, which each compiler changes.
    findings.differences.is_strict = all(then[part] == now[part] for part in ("version", "python"))
    if then["version"] != now["version"]:
        findings.changed.add(f"Kilnsim is version {now['version']}, and was {then['version']}")
    elif not record:
        findings.changed.add(
            "Kilnsim is later than the one that stored it: CHANGELOG.md lists the model's changes"
        )
    else:
        if then["core"] != now["core"]:
            findings.changed.add(
                f"The compiled core is {now['core']}, and was {then['core']}: another compiler, or other C++ code"
            )
        if then["python"] != now["python"]:
            findings.changed.add(f"Kilnsim's Python code is {now['python']}, and was {then['python']}")
    if not record:
        findings.unknown.add("The Kilnsim that stored it recorded no digest of itself or of its inputs")


def check_setup(stored: Stored, repeated: Stored, findings: Findings) -> None:
    then, now = stored["config"], repeated["config"]
    changed = findings.changed
    changed.add_names("Keys that no longer exist or apply", (key for key in then if key not in now))
    for key in (key for key in now if key not in then and key not in PLACES):
        how = "to act as that Kilnsim did" if key in BEFORE_IT_WAS_A_KEY else "at their defaults"
        changed.add_names(f"New keys, {how}", [f"{key} = {now[key]}"])
    for key in (key for key in then if key in now and key not in PLACES and ":" not in now[key]):
        if str(then[key]) != now[key]:
            changed.add(f"{key} is {now[key]}, and was {then[key]}")
    old, new = stored.get("record", {}), repeated["record"]
    for name, version in old.get("libraries", {}).items():
        if (present := new.get("libraries", {}).get(name)) != version:
            changed.add(f"{name}, which generates the workload, is version {present}, and was {version}")
    modules = {name: digest for each in new["plugins"] for name, digest in each.get("modules", {}).items()}
    for plugin in old.get("plugins", []):
        for name, digest in plugin.get("modules", {}).items():
            if name not in modules:
                findings.unknown.add(
                    f"The module {name}, which {plugin['name']} imports, is none of your own files"
                )
            elif modules[name] != digest:
                changed.add(f"The module {name}, which {plugin['name']} imports, has other content")
