"""`.ci/examples` fails when the library breaks a documented program, and names the page and the line."""

import subprocess
from pathlib import Path

import pytest

Result = subprocess.CompletedProcess[str]

EXAMPLES: Path = Path(__file__).parent.parent / "examples"
MODULES: Path = Path(__file__).parents[2] / ".build/debug/Modules"

# A block, the line in it that has to fail, and what the compiler says there.
PLANTED: dict[str, tuple[str, int, str]] = {
    "a removed name": ("let stream = 1\nsession.noSuchCall(stream)", 2, "no member 'noSuchCall'"),
    "a changed label": ('try await session.send("hi", towards: peer)', 1, "error"),
    "a call that began to throw": ('func make() { _ = ServiceType("http") }', 1, "can throw"),
    "a lost import": ("import MDNS\n\nlet unseen: PeerSession? = nil", 3, "cannot find type 'PeerSession'"),
    "a program that is not whole": ("import Session\n\n_ = group", 3, "cannot find 'group'"),
    "an extension": ("_ = 1\nextension PeerSession {\n    var broken: Int { noSuchValue }\n}", 3, "'noSuchValue'"),
}


def examples(*arguments: str | Path) -> Result:
    return subprocess.run([EXAMPLES, *arguments], capture_output=True, text=True, timeout=600, check=False)


@pytest.fixture(scope="module")
def planted(tmp_path_factory: pytest.TempPathFactory) -> Result:
    folder = tmp_path_factory.mktemp("pages")
    for name, (block, _, _) in PLANTED.items():
        (folder / f"{name}.md").write_text(f"# Title\n\n```swift\n{block}\n```\n")
    return examples(*folder.iterdir())


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_error_is_reported_at_its_line(planted: Result, name: str) -> None:
    _, line, message = PLANTED[name]
    assert planted.returncode == 1
    assert [each for each in planted.stdout.splitlines() if f"{name}.md:{3 + line}:" in each and message in each]


def test_a_module_that_lost_its_names_breaks_the_examples_and_snippets_of_the_release(tmp_path: Path) -> None:
    for module in MODULES.glob("*.swiftmodule"):
        if module.stem != "VicinityMultipeer":
            (tmp_path / module.name).symlink_to(module)
    empty = ["-emit-module", "-module-name", "VicinityMultipeer", "-o", tmp_path / "VicinityMultipeer.swiftmodule"]
    subprocess.run(["swiftc", *empty, "-"], input=b"", check=True)
    result = examples("--modules", tmp_path)
    assert result.returncode == 1
    assert "examples of the release: FAILED" in result.stdout
    assert "MultipeerChat.swift of the release: FAILED" in result.stdout
    assert "ListPrinters.swift of the release: compiled" in result.stdout
