"""The systems to compile for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    name: str
    triple: str
    header_folders: tuple[str, ...]  # In Zig's libc/include. The first one that has a header wins.

    @property
    def is_apple(self) -> bool:
        return "-apple-" in self.triple

    @property
    def is_arm(self) -> bool:
        return not self.triple.startswith("x86_64")

    @property
    def system(self) -> str:
        """What a manifest calls it."""
        return self.name.partition("-")[0]


DARWIN_HEADERS: tuple[str, ...] = ("any-darwin-any",)
GLIBC_ARM64_HEADERS: tuple[str, ...] = ("aarch64-linux-gnu", "generic-glibc", "aarch64-linux-any", "any-linux-any")

# The versions are the oldest that Package.swift allows.
PLATFORMS: dict[str, Platform] = {
    platform.name: platform
    for platform in [
        Platform("macos", "arm64-apple-macos13.0", DARWIN_HEADERS),
        Platform("macos-intel", "x86_64-apple-macos13.0", DARWIN_HEADERS),
        Platform("ios", "arm64-apple-ios16.0", DARWIN_HEADERS),
        Platform("tvos", "arm64-apple-tvos16.0", DARWIN_HEADERS),
        Platform("visionos", "arm64-apple-xros1.0", DARWIN_HEADERS),
        Platform("linux-arm64", "aarch64-unknown-linux-gnu", GLIBC_ARM64_HEADERS),
    ]
}
