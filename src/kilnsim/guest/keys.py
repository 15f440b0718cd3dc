"""The keys of a guest workload, and of each of its apps."""

from functools import partial

from kilnsim.config.parameters import declare

FIRST_UID = 10001
DEFAULT_SIZES = {
    "messaging": "200B",
    "browser": "16KiB",
    "camera": "3MiB",
    "install": "8MiB",
    "launch": "70MiB",
}
KEYS_OF_SOME_MODELS = {
    "heap": ("launch",),
    "evict": ("launch",),
    "keep": ("camera", "install"),
    "hint": ("browser", "camera", "install", "launch"),
}

_of_mounted = partial(declare, needs="file_system is not none")
_of_model = partial(declare, needs="the app has a model")
_of_leader = partial(declare, needs="the app has a model, and runs beside no other")
_NEEDS = {key: f"model is {' or '.join(models)}" for key, models in KEYS_OF_SOME_MODELS.items()}

OF_GUEST = {
    **declare("format_version", "whole number", 1, "The version of the file's format.", least=1),
    **declare(
        "file_system",
        "choice",
        None,
        "The file system that the apps run on. It must be given. With none, shell lines use the bare disk.",
        choices=("ext4", "f2fs", "none"),
    ),
    **declare(
        "stack",
        "choice",
        "plain",
        "The guest's storage stack.",
        choices={
            "plain": "One file system on the disk.",
            "android": "Android's: a read-only system partition, F2FS with a Pixel's options, and swap in zram. It "
            "needs f2fs.",
        },
    ),
    **declare(
        "memory",
        "size",
        None,
        "The memory that Linux has left for the apps and the page cache. By default it is all of the machine's.",
        least="16MiB",
    ),
    **declare(
        "size",
        "size",
        "1GiB",
        "How much of the device is used. Without a file system, the default is all of it.",
        least="64MiB",
    ),
    **_of_mounted(
        "format_options", "text", None, "Options for mkfs.f2fs or mke2fs, when the disk is formatted."
    ),
    **_of_mounted("mount_options", "text", None, "Further options with which the file system is mounted."),
    **declare(
        "order",
        "choice",
        "concurrent",
        "Whether the apps run at the same time, or one after another.",
        choices=("concurrent", "in-turn"),
    ),
    **declare("seed", "whole number", 1, "The seed of the apps' random choices."),
    **declare("before", "text", None, "Shell lines that run as root in /data, before the measurement."),
    **declare("after", "text", None, "Shell lines that run as root in /data, after the measurement."),
}

OF_APP = {
    **declare(
        "model",
        "choice",
        None,
        "The kind of app, which decides what one step is. An app needs either this or `shell`.",
        choices={
            "messaging": "A step stores a message in SQLite.",
            "browser": "A step writes a page's cache files, and deletes those of an old page.",
            "camera": "A step writes and syncs a photo and its thumbnail.",
            "install": "A step downloads and installs a package.",
            "launch": "A step is a cold launch of the app. It needs the android stack.",
        },
    ),
    **declare("shell", "text", None, "Your own shell lines, which run as the app in place of a model."),
    **declare("name", "text", None, "The app's name in the results. By default it is its model's."),
    **declare(
        "uid",
        "whole number",
        None,
        f"The app's UID, with which its requests are tagged. By default the apps count from {FIRST_UID}, or have the "
        "numbers by which a loaded device knows their names.",
        least=1,
        most=0xFFFF,
    ),
    **declare(
        "cores",
        "text",
        None,
        'The CPU cores that the app runs on: "big", "little", or numbers such as [2, 3]. By default Linux chooses.',
    ),
    **_of_leader(
        "count", "whole number", None, "The number of steps that are measured. It must be given.", least=1
    ),
    **_of_leader("pause", "time", "0ms", "The mean pause before each step. The pauses are exponential."),
    **_of_leader(
        "warm_up", "whole number", 0, "Steps before the measurement, which age the file system and the flash."
    ),
    **_of_model(
        "beside",
        "text",
        None,
        "The name of an earlier app. This app then starts a step whenever that one does.",
    ),
    **_of_model(
        "size",
        "size",
        None,
        "The size of a message, a mean cache file, a photo or a package, or the data that a launch reads. The "
        f"defaults are {', '.join(f'{size} for {model}' for model, size in DEFAULT_SIZES.items())}.",
    ),
    **_of_model(
        "journal_mode",
        "choice",
        "wal",
        "The journal mode of the app's SQLite database.",
        choices=("wal", "delete", "truncate", "persist"),
    ),
    **declare("heap", "size", "32MiB", "The anonymous memory that a launch fills.", needs=_NEEDS["heap"]),
    **declare(
        "evict",
        "true or false",
        True,
        "Whether the app's files are dropped from the page cache before each launch. If not, only a shortage of "
        "memory makes a launch cold.",
        needs=_NEEDS["evict"],
    ),
    **declare(
        "keep",
        "whole number",
        0,
        "The photos or packages that the app begins with. Each step then replaces one at random. With 0, a step "
        "adds one.",
        needs=_NEEDS["keep"],
    ),
    **declare(
        "hint",
        "choice",
        None,
        "The write lifetime hint: how long the app tells Linux that its plain files will live.",
        choices=("short", "medium", "long", "extreme"),
        needs=_NEEDS["hint"],
    ),
}
