"""Targets: `module` (the Python extension, the default) and `native-tests` (under ASan and UBSan).

CXX and CXXFLAGS are honoured. Warnings are errors where CI is set, so that a newer compiler's warnings do not
stop a user's build.
"""

import os
import shlex
import sys
import sysconfig
from pathlib import Path

import nanobind
from SCons.Script import Alias, Default, DefaultEnvironment, Environment, SConsignFile, SetOption

SetOption("num_jobs", os.cpu_count() or 1)
SetOption("implicit_cache", True)
DefaultEnvironment(tools=[])
Path("build").mkdir(exist_ok=True)
SConsignFile("build/signatures")

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wpedantic", *(["-Werror"] if os.environ.get("CI") else [])]

base = Environment(
    tools=["g++", "gnulink"],
    ENV=os.environ,
    CPPPATH=["#src/core", "#src"],
    # Fused multiply-adds would round differently from one processor to the next.
    CXXFLAGS=["-std=c++20", "-ffp-contract=off", "-fPIC", "-fvisibility=hidden"],
    CXXCOMSTR="Compiling $SOURCE",
    LINKCOMSTR="Linking $TARGET",
)
base.Replace(CXX=os.environ.get("CXX", "c++"), LINK="$CXX")
base.Append(CXXFLAGS=shlex.split(os.environ.get("CXXFLAGS", "")))


def variant(name, flags):
    return base.Clone(VARIANT=name, CCFLAGS=flags, LINKFLAGS=flags)


def objects(env, sources, warnings=WARNINGS):
    flags = env["CCFLAGS"] + warnings
    return [
        env.Object(f"build/$VARIANT/{source.with_suffix('.o')}", str(source), CCFLAGS=flags)
        for source in sources
    ]


def sources_in(folder):
    return sorted(Path(folder).rglob("*.cpp"))


# Policies register themselves as they are loaded, so the core is linked as objects and not as an archive.
fast = variant("fast", ["-O3", "-flto=auto"])
fast_core = objects(fast, sources_in("src/core"))

nanobind_root = Path(nanobind.include_dir()).parent
python = fast.Clone()
python.Append(CCFLAGS=["-DNDEBUG", "-fno-strict-aliasing"])
for folder in (
    nanobind.include_dir(),
    nanobind_root / "ext/robin_map/include",
    sysconfig.get_path("include"),
):
    python.Append(CXXFLAGS=["-isystem", str(folder)])
python.Append(
    LINKFLAGS=["-bundle", "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-shared"]
)
runtime = python.Object(
    "build/fast/nanobind.o",
    str(nanobind_root / "src/nb_combined.cpp"),
    CCFLAGS=["-O2", "-DNDEBUG", "-fno-strict-aliasing"],
)
module = python.Program(
    f"src/kilnsim/_core{sysconfig.get_config_var('EXT_SUFFIX')}",
    fast_core
    + objects(python, sources_in("src/bindings"), [*WARNINGS, "-Wno-pedantic", "-fno-lto"])
    + runtime,
)
Default(Alias("module", module))

checked = variant("checked", ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"])
checked.Append(CPPDEFINES=["_GLIBCXX_ASSERTIONS"])
checked_core = objects(checked, sources_in("src/core"))
Alias(
    "native-tests",
    [
        checked.Program(f"build/tests/{source.stem}", checked_core + objects(checked, [source]))
        for source in sources_in("tests/native")
    ],
)
