"""What Package.swift says to compile."""

import json
import sys
import tempfile
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Self

from cross.toolchain import output

KINDS: tuple[str, ...] = ("library", "executable", "snippet")  # Tests would need Testing and much more of Foundation.
SETTING_FLAGS: dict[str, str] = {
    "define": "-D",
    "swiftLanguageMode": "-swift-version",
    "enableUpcomingFeature": "-enable-upcoming-feature",
    "enableExperimentalFeature": "-enable-experimental-feature",
}


@dataclass(frozen=True)
class Target:
    name: str
    module: str
    kind: str
    sources: list[Path]
    dependencies: list[str]
    flags: list[str]

    def mentions(self, text: str) -> bool:
        return any(text in source.read_text() for source in self.sources)

    @property
    def has_top_level_code(self) -> bool:
        if self.kind == "snippet":
            return "@main" not in self.sources[0].read_text()
        return any(source.name == "main.swift" for source in self.sources)


@dataclass(frozen=True)
class Package:
    name: str
    targets: dict[str, Target]

    @classmethod
    def read(cls, folder: Path) -> Self:
        with tempfile.TemporaryDirectory() as scratch:  # Not .build, which a running build holds locked.
            swiftpm = ["swift", "package", "--package-path", folder, "--scratch-path", scratch]
            description = json.loads(output(*swiftpm, "describe", "--type", "json"))
            declared = json.loads(output(*swiftpm, "dump-package"))
        settings = {target["name"]: target["settings"] for target in declared["targets"]}
        targets = {
            target["name"]: Target(
                name=target["name"],
                module=target["c99name"],
                kind=target["type"],
                sources=[folder / target["path"] / source for source in target["sources"]],
                dependencies=target.get("target_dependencies", []),
                flags=_flags(settings.get(target["name"], [])),
            )
            for target in description["targets"]
            if target["type"] in KINDS
        }
        if not targets:
            sys.exit(f"{folder} has no library or executable.")
        return cls(description["name"], targets)

    def targets_in_order(self, names: list[str] | None) -> list[Target]:
        """The named targets, or all, each after its dependencies."""
        needs: dict[str, list[str]] = {}
        pending = list(names or self.targets)
        while pending:
            name = pending.pop()
            if name not in self.targets:
                sys.exit(f"There is no target {name}. Choose from {', '.join(sorted(self.targets))}.")
            needs[name] = self.targets[name].dependencies
            pending += needs[name]
        return [self.targets[name] for name in TopologicalSorter(needs).static_order()]


def _flags(settings: list[dict[str, Any]]) -> list[str]:
    flags: list[str] = []
    for setting in settings:
        [(kind, arguments)] = setting["kind"].items()
        if setting["tool"] != "swift":
            continue
        if kind not in SETTING_FLAGS or setting.get("condition"):
            sys.exit(f"{__file__} cannot yet turn this setting into flags: {setting}")
        flags += [SETTING_FLAGS[kind], arguments["_0"]]
    return flags
