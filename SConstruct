"""Targets: `module` (the library and the Python extension; the default) and `native-tests` (under ASan and UBSan).

CXX and CXXFLAGS are honoured. Warnings are errors where CI is set, so that a newer compiler's warnings do not
stop a user's build. KILNSIM_BUILD_CACHE names a folder in which copies of the source share what they have built.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import nanobind
from SCons.Script import (
    Action,
    Alias,
    CacheDir,
    Default,
    DefaultEnvironment,
    Environment,
    Flatten,
    SConsignFile,
    SetOption,
)

sys.path.insert(0, "tools")
from units import write_units

SetOption("num_jobs", os.cpu_count() or 1)
SetOption("implicit_cache", True)
DefaultEnvironment(tools=[])
Path("build").mkdir(exist_ok=True)
SConsignFile("build/signatures")
CacheDir(os.environ.get("KILNSIM_BUILD_CACHE"))

COMPILER = os.environ.get("CXX", "c++")
IS_CLANG = b"clang" in subprocess.check_output([*shlex.split(COMPILER), "--version"])
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", *([] if IS_CLANG else ["-Wshadow=local"])]
WARNINGS += ["-Werror"] if os.environ.get("CI") else []

base = Environment(
    tools=["g++", "gnulink"],
    ENV=os.environ,
    CPPPATH=["#src/core", "#src"],
    # Fused multiply-adds would round differently from one processor to the next.
    CXXFLAGS=[
        "-std=c++20",
        "-ffp-contract=off",
        "-fPIC",
        "-fno-semantic-interposition",
        "-fvisibility-inlines-hidden",
    ],
    CXXCOMSTR="Compiling $SOURCE",
    LINKCOMSTR="Linking $TARGET",
)
base.Replace(CXX=COMPILER, LINK="$CXX")
base.Append(CXXFLAGS=shlex.split(os.environ.get("CXXFLAGS", "")))


def variant(name, flags):
    return base.Clone(VARIANT=name, CCFLAGS=flags, LINKFLAGS=flags)


def objects(env, sources, warnings=WARNINGS):
    flags = env["CCFLAGS"] + warnings
    return [env.Object(f"build/$VARIANT/{source.stem}.o", str(source), CCFLAGS=flags) for source in sources]


def headers_digest():
    headers = sorted(Path("src/core").rglob("*.h"))
    return hashlib.sha256(b"".join(header.read_bytes() for header in headers)).hexdigest()[:16]


def library_objects(env, *names):
    digest = [f'-DKILNSIM_HEADERS_DIGEST=\\"{headers_digest()}\\"']
    return [objects(env, [units[name]], WARNINGS + digest * (name == "setup")) for name in names]


# Policies register themselves as they are loaded, so the core is linked as objects and not as an archive.
units = write_units(Path("build/units"))
# GCC's usual limits are spent on code that runs once, before it comes to the event loop's.
INLINING = [] if IS_CLANG else ["--param=inline-unit-growth=150", "--param=max-inline-insns-auto=60"]
# GCC would load neighbouring fields as a vector just after storing them singly, which stalls the processor.
NO_PAIRING = [] if IS_CLANG else ["-fno-tree-slp-vectorize"]
# Units are counted in bitmaps. NumPy needs this instruction too.
POPCOUNT = ["-mpopcnt"] if platform.machine() == "x86_64" else []
fast = variant("fast", ["-O3", *INLINING, *NO_PAIRING, *POPCOUNT])
# The longest comes first, so that the other cores have the rest.
fast_core = library_objects(fast, "model")
fast_core += library_objects(variant("usual", ["-O2"]), "mappings", "schemes", "traces", "zoned_host")
# These run once in a run, or beside a host simulator whose time dwarfs theirs.
fast_core += library_objects(variant("plain", ["-O1"]), "state", "setup", "nvme", "ufs")

nanobind_root = Path(nanobind.include_dir()).parent
python = variant("python", ["-O2", "-DNDEBUG", "-fno-strict-aliasing", "-fvisibility=hidden"])
for folder in (
    nanobind.include_dir(),
    nanobind_root / "ext/robin_map/include",
    sysconfig.get_path("include"),
):
    python.Append(CXXFLAGS=["-isystem", str(folder)])
runtime = python.Object("build/python/nanobind.o", str(nanobind_root / "src/nb_combined.cpp"))
bindings = objects(python, [units["bindings"]], [*WARNINGS, "-Wno-pedantic"]) + runtime
MODULE = f"src/kilnsim/_core{sysconfig.get_config_var('EXT_SUFFIX')}"

if sys.platform == "darwin":
    python.Append(LINKFLAGS=["-bundle", "-undefined", "dynamic_lookup"])
    module = python.Program(MODULE, fast_core + bindings)
else:
    # The core is linked once, into a library that serves both C and Python. Its references to Python are made
    # weak, so that a C program can load it; the extension module is empty, and only depends on it.
    weak_bindings = [
        python.Command(
            f"{strong.path}.weak.o",
            strong,
            Action("objcopy -w -W 'Py*' -W '_Py*' $SOURCE $TARGET", "Weakening $SOURCE"),
        )
        for strong in Flatten(bindings)
    ]
    library = fast.Program(
        "src/kilnsim/libkilnsim.so",
        fast_core + weak_bindings,
        LINKFLAGS=[*fast["LINKFLAGS"], "-shared", "-Wl,-soname,libkilnsim.so", "-Wl,-Bsymbolic-functions"],
    )
    link_stub = "$LINK -shared -o $TARGET -Wl,--no-as-needed $SOURCE '-Wl,-rpath,$$ORIGIN'"
    module = base.Command(MODULE, library, Action(link_stub, "Linking $TARGET"))
Default(Alias("module", module))

checked = variant("checked", ["-Og", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"])
# Under the sanitizers, the functions that are flattened for speed would take minutes to compile.
checked.Append(CPPDEFINES=["_GLIBCXX_ASSERTIONS", ("flatten", "unused")])
# A library, so that it is linked once and not for each program.
checked_core = checked.Program(
    "build/tests/libchecked.so",
    library_objects(checked, *(name for name in units if name != "bindings")),
    LINKFLAGS=[*checked["LINKFLAGS"], "-shared", "-Wl,-soname,libchecked.so", "-Wl,-Bsymbolic-functions"],
)
checked.Append(LINKFLAGS=["-Wl,--no-as-needed", "'-Wl,-rpath,$$ORIGIN'"])
Alias(
    "native-tests",
    [
        checked.Program(f"build/tests/{source.stem}", objects(checked, [source]) + checked_core)
        for source in sorted(Path("tests/native").glob("*.cpp"))
    ],
)
