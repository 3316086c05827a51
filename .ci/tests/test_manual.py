"""`.ci/manual` and `.ci/documentation` fail on each fault that they are there to find."""

import subprocess
from pathlib import Path

import pytest

Result = subprocess.CompletedProcess[str]

CI: Path = Path(__file__).parent.parent

SOUND: dict[str, str] = {
    "README.md": "# Title\n\n[A guide](docs/guide.md#its-first-step), and `[code](nowhere)`.\n",
    "docs/guide.md": "## Its `first` step\n\nThis is [a file](../a.swift):\n\n```swift\nlet a = 1\n```\n",
    "docs/reference/long.md": "word " * 20_000,
    "a.swift": "let a = 1\n",
    "Sources/peertool/Main.swift": 'static let version: String = "1.2.3"\n',
}

# A file that is added to the sound ones or replaces one, and what the check says then.
PLANTED: dict[str, tuple[str, str, str]] = {
    "a missing file": ("docs/reference/a.md", "\n[x](guide.md)", "a.md:2: there is no file guide.md"),
    "a missing heading": ("docs/a.md", "[x](guide.md#second)", "guide.md has no heading #second"),
    "a heading in code": ("docs/a.md", "[x](#note)\n```sh\n# note\n```\n", "has no heading #note"),
    "too many words": ("docs/a.md", "word " * 14_000, "have to stay under 14,000"),
    "a changed original": ("a.swift", "let a = 2\n", "guide.md:6: this differs from"),
    "a step without a file": ("docs/tutorial.md", "```swift\nlet b = 1\n```\n", "has to follow a link"),
    "another version": ("docs/a.md", '```swift\n.package(url: "x", from: "1.0.0")\n```\n', "not on version 1.2.3"),
}


def run(script: str, *arguments: str | Path) -> Result:
    return subprocess.run([CI / script, *arguments], capture_output=True, text=True, timeout=600, check=False)


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_sound_manual_passes(tmp_path: Path) -> None:
    assert run("manual", write(tmp_path, SOUND)).returncode == 0


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_in_the_manual_is_reported(tmp_path: Path, name: str) -> None:
    file, text, message = PLANTED[name]
    result = run("manual", write(tmp_path, {**SOUND, file: text}))
    assert result.returncode == 1
    assert message in result.stdout


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ("## Topics\n\n### All\n\n- ``TestNetwork``\n- ``NoSuchType``\n", "'NoSuchType' doesn't exist"),
        ("", "does not list TestNetwork"),
    ],
)
def test_a_planted_fault_in_a_catalog_is_reported(tmp_path: Path, topics: str, message: str) -> None:
    catalog = write(tmp_path / "VicinityTesting.docc", {"Root.md": f"# ``VicinityTesting``\n\nTests.\n\n{topics}"})
    result = run("documentation", catalog, "--output", tmp_path)
    assert result.returncode == 1
    assert message in result.stdout + result.stderr
