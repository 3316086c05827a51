"""Compiles a package's targets against an SDK and the stand-ins."""

import subprocess
import sys
from pathlib import Path

from cross import stand_ins
from cross.manifest import Package, Target
from cross.sdk import SDK
from cross.toolchain import toolchain

WITHOUT_OBJC: list[str] = ["-disable-objc-interop"]
WITH_OBJC: list[str] = ["-enable-objc-interop", "-disable-objc-attr-requires-foundation-module"]


class Build:
    """With `objc_over`, it turns Objective-C on, and takes the modules that it does not make from that folder.

    It then only checks types, since Linux's standard library lacks what object files would need.
    """

    def __init__(
        self, sdk: SDK, package: Package, products: Path, *, is_release: bool, objc_over: Path | None = None
    ) -> None:
        language = WITH_OBJC if objc_over else WITHOUT_OBJC
        sdk.compile_interfaces(stand_ins.interfaces(sdk.platform, language), products)
        host = toolchain().resources / "host"
        self._products: Path = products
        self._makes_objects: bool = objc_over is None
        self._flags: list[str | Path] = [
            *sdk.flags,
            *["-I", products, "-package-name", package.name, "-swift-version", "6", "-warnings-as-errors"],
            *["-plugin-path", host / "plugins"],
            *["-in-process-plugin-server-path", host / "libSwiftInProcPluginServer.so"],
            *(["-I", objc_over] if objc_over else []),
            *language,
            "-DSWIFT_PACKAGE",
            *(["-O"] if is_release else ["-Onone", "-DDEBUG"]),
        ]

    def compile(self, target: Target) -> bool:
        """Prints the compiler's diagnostics, and says whether it succeeded."""
        product = self._products / target.module
        command = ["swiftc", "-frontend", *self._flags, *target.flags, "-module-name", target.module]
        command += [] if target.has_top_level_code else ["-parse-as-library"]
        command += target.sources
        module = ["-emit-module-path", f"{product}.swiftmodule"]
        if self._makes_objects:
            return _run([*command, "-c", "-o", f"{product}.o", *module])
        declarations = ["-emit-module", "-experimental-skip-all-function-bodies", *module]
        return _run([*command, "-typecheck"]) and _run([*command, *declarations])


def _run(command: list[str | Path]) -> bool:
    result = subprocess.run(command, check=False, text=True, stderr=subprocess.PIPE)
    # An error in an import is repeated for every file of the module.
    diagnostics = dict.fromkeys(filter(None, result.stderr.strip().split("\n\n")))
    sys.stderr.write("".join(f"{diagnostic}\n\n" for diagnostic in diagnostics))
    return result.returncode == 0
