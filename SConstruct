"""Targets: `module` (the Python extension, the default) and `native-tests`."""

from SCons.Script import Alias, Default

Default(Alias("module", []))
Alias("native-tests", [])
