"""`.ci/apple` fails on errors that a build for this machine cannot see, each on the platforms where it is one."""

import re
import subprocess
from pathlib import Path

import pytest

Result = subprocess.CompletedProcess[str]

APPLE: Path = Path(__file__).parent.parent / "apple"
PLATFORMS: set[str] = {"macos", "ios", "linux-arm64"}

# By target: the condition of its branch, the line in it, where that has to fail, and what the compiler says there.
PLANTED: dict[str, tuple[str, str, set[str], str]] = {
    "LinuxConstant": ("canImport(Darwin)", "_ = MSG_MORE", {"macos", "ios"}, "cannot find 'MSG_MORE'"),
    "MacHeader": ("canImport(Darwin)", "_ = rt_msghdr()", {"ios"}, "cannot find 'rt_msghdr'"),
    "NewerSystem": ("canImport(Darwin)", "_ = InlineArray<1, Int>(repeating: 0)", {"macos", "ios"}, "only available"),
    "AboveTheFloor": ("canImport(Darwin)", "_ = DiscardingTaskGroup.self", {"macos", "ios"}, "only available"),
    "Warning": ("os(macOS)", "let unused = 1", {"macos"}, "'unused' was never used"),
    "StandIn": ("canImport(CryptoKit)", "_ = SymmetricKey(data: 1)", {"macos", "ios"}, "conform to 'ContiguousBytes'"),
    # glibc's nlink_t has 64 bits on x86-64, and 32 on aarch64.
    "LinkCount": ("os(Linux)", "let _: UInt = stat().st_nlink", {"linux-arm64"}, "'__nlink_t' (aka 'UInt32')"),
}
IMPORTS: str = "#if canImport(Darwin)\nimport CryptoKit\nimport Darwin\n#else\nimport Glibc\n#endif\n"


@pytest.fixture(scope="module")
def result(tmp_path_factory: pytest.TempPathFactory) -> Result:
    package = tmp_path_factory.mktemp("Planted")
    targets = ", ".join(f'.target(name: "{name}")' for name in PLANTED)
    (package / "Package.swift").write_text(
        "// swift-tools-version: 6.2\nimport PackageDescription\n"
        f'let package = Package(name: "Planted", targets: [{targets}])\n'
    )
    for name, (condition, line, _, _) in PLANTED.items():
        source = package / f"Sources/{name}/{name}.swift"
        source.parent.mkdir(parents=True)
        source.write_text(f"{IMPORTS}func planted() {{\n#if {condition}\n{line}\n#endif\n}}\n")
    return subprocess.run([APPLE, "--package", package], capture_output=True, text=True, timeout=900, check=False)


def test_an_error_makes_the_exit_code_one(result: Result) -> None:
    assert result.returncode == 1


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_error_fails_only_where_it_is_one(result: Result, name: str) -> None:
    _, _, failing, message = PLANTED[name]
    outcomes = dict(re.findall(rf"^(\S+) {name}: (FAILED|compiled)", result.stdout, flags=re.MULTILINE))
    assert outcomes == {platform: "FAILED" if platform in failing else "compiled" for platform in PLATFORMS}
    assert re.search(rf"{name}\.swift:\d+:\d+: error: .*{re.escape(message)}", result.stderr)
