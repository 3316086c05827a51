"""Builds the C++ programs that speak gRPC, and makes their certificate."""

from __future__ import annotations

import functools
import subprocess
from pathlib import Path

from peertool import ROOT

BUILD = ROOT / ".build/grpc"


def build(folder: str, proto: str) -> Path:
    sources, program = Path(__file__).with_name(folder), BUILD / folder
    if program.exists() and all(source.stat().st_mtime < program.stat().st_mtime for source in sources.iterdir()):
        return program
    plugin = "--plugin=protoc-gen-grpc=/usr/bin/grpc_cpp_plugin"
    _run(f'protoc -I "$SOURCES" --cpp_out=. --grpc_out=. {plugin} {proto}.proto', sources)
    # One translation unit, since gRPC's headers take most of the time.
    _run(
        f'g++ -O2 -I . -include {proto}.pb.cc -include {proto}.grpc.pb.cc "$SOURCES/main.cc" -o {folder} '
        "$(pkg-config --libs grpc++ protobuf)",
        sources,
    )
    return program


@functools.cache
def make_certificate() -> tuple[Path, Path]:
    """The certificate, for the name `camera`, and its key."""
    _run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera -days 1 "
        "-keyout key.pem -out certificate.pem 2>/dev/null"
    )
    return BUILD / "certificate.pem", BUILD / "key.pem"


def _run(command: str, sources: Path = BUILD) -> None:
    BUILD.mkdir(parents=True, exist_ok=True)
    subprocess.run(command, shell=True, check=True, cwd=BUILD, env={"PATH": "/usr/bin", "SOURCES": str(sources)})
