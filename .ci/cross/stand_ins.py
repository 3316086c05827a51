"""Module interfaces for the libraries of which the toolchain has none, joined from the files in stand-ins."""

from pathlib import Path

from cross.platforms import Platform

FOLDER: Path = Path(__file__).with_name("stand-ins")

# By module: what it imports, and its files. Each comes after those that it imports.
APPLE_MODULES: dict[str, tuple[list[str], str]] = {
    "Darwin": (["@_exported import Darwin"], "Darwin/*.swift"),
    "ObjectiveC": ([], "ObjectiveC/*.swift"),
    "Dispatch": (["@_exported import Darwin"], "Dispatch/*.swift"),
    "Foundation": (
        ["@_exported import Darwin", "@_exported import Dispatch", "@_exported import ObjectiveC"],
        "Foundation/**/*.swift",
    ),
    "CryptoKit": (["import Foundation"], "CryptoKit/*.swift"),
}
LINUX_MODULES: dict[str, tuple[list[str], str]] = {
    "Dispatch": (["import Glibc"], "Dispatch/*.swift"),
    "FoundationEssentials": (["import Glibc"], "Foundation/Essentials/*.swift"),
    "Foundation": (
        ["@_exported import Dispatch", "@_exported import FoundationEssentials", "@_exported import Glibc"],
        "Foundation/*.swift",
    ),
}


def interfaces(platform: Platform, language_flags: list[str]) -> dict[str, str]:
    modules = APPLE_MODULES if platform.is_apple else LINUX_MODULES
    flags = " ".join(["-target", platform.triple, *language_flags, "-enable-library-evolution -swift-version 5"])
    return {name: _interface(name, imports, pattern, flags) for name, (imports, pattern) in modules.items()}


def _interface(module: str, imports: list[str], pattern: str, flags: str) -> str:
    flags += f" -module-name {module}"
    lines = ["// swift-interface-format-version: 1.0", f"// swift-module-flags: {flags}", "import Swift", *imports]
    for file in sorted(FOLDER.glob(pattern)):
        lines += [f'#sourceLocation(file: "{file}", line: 1)', file.read_text()]
    return "\n".join(lines)
