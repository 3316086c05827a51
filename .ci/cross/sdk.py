"""A made-up SDK for one triple: C headers and the standard library."""

import hashlib
import json
from pathlib import Path

from cross import headers, standard_library
from cross.cache import cached_folder
from cross.platforms import Platform
from cross.toolchain import output, toolchain

# visionOS takes over what is said of iOS, and the compiler asks the SDK which versions belong together.
IOS_TO_VISIONOS: dict[str, str] = {"17.1": "1.0", "17.4": "1.1", "18.0": "2.0", "18.4": "2.4", "26.0": "26.0"}
VISIONOS_SETTINGS: dict[str, object] = {
    "CanonicalName": "xros26.0",
    "Version": "26.0",
    "MaximumDeploymentTarget": "26.0.99",
    "VersionMap": {"iOS_visionOS": IOS_TO_VISIONOS, "iOS_xrOS": IOS_TO_VISIONOS},
}


class SDK:
    def __init__(self, platform: Platform, cache: Path) -> None:
        self.platform: Platform = platform
        self._cache: Path = cache
        self._interfaces: dict[str, str] = standard_library.interfaces(platform)
        inputs = (toolchain(), platform, headers.ZIG_VERSION, headers.module_files(platform), self._interfaces)
        self._root: Path = cache / f"{platform.name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
        cached_folder(self._root, self._fill)

    @property
    def flags(self) -> list[str | Path]:
        flags = ["-target", self.platform.triple, "-sdk", self._root, "-resource-dir", self._root / "resources"]
        flags += ["-I", self._root / "modules", "-module-cache-path", self._root / "clang"]
        return flags + ([] if self.platform.is_apple else headers.GLIBC_VERSION_FLAGS)

    def compile_interfaces(self, interfaces: dict[str, str], folder: Path) -> None:
        for name, interface in interfaces.items():
            source = folder / f"{name}.source.swiftinterface"  # A name under which an import does not find it.
            source.write_text(interface)
            flags = [*self.flags, "-I", folder, "-suppress-warnings", "-module-name", name]
            flags += ["-parse-stdlib"] if " -parse-stdlib " in interface else []
            module = folder / f"{name}.swiftmodule"
            output("swiftc", "-frontend", "-compile-module-from-interface", source, *flags, "-o", module)

    def _fill(self, root: Path) -> None:
        print(f"{self.platform.name}: building the standard library, once\n", end="", flush=True)
        headers.install(self.platform, root / "usr/include", self._cache)
        if self.platform.system == "visionos":
            (root / "SDKSettings.json").write_text(json.dumps(VISIONOS_SETTINGS))
            (root / "usr/include/SwiftShims").symlink_to((toolchain().resources / "shims").resolve())
        (root / "resources").mkdir()
        for name in ("shims", "clang"):
            (root / "resources" / name).symlink_to((toolchain().resources / name).resolve())
        (root / "modules").mkdir()
        self.compile_interfaces(self._interfaces, root / "modules")
