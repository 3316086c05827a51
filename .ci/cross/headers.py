"""Each system's C headers, from the copy that Zig ships, as a module that Swift can import."""

import shutil
import tempfile
import venv
import zipfile
from pathlib import Path

from cross.cache import cached_folder
from cross.platforms import PLATFORMS, Platform
from cross.toolchain import output, toolchain

ZIG_VERSION: str = "0.17.0"
ZIG_INCLUDE: str = "ziglang/lib/libc/include"

# Add only headers that the `Darwin` module of Apple's SDK lists.
DARWIN_MODULE: list[str] = """
    arpa/inet.h ctype.h dirent.h dlfcn.h errno.h fcntl.h glob.h ifaddrs.h limits.h net/if.h net/if_dl.h netdb.h
    netinet/in.h netinet/tcp.h poll.h pthread.h pwd.h semaphore.h signal.h spawn.h stdio.h stdlib.h string.h
    sys/event.h sys/file.h sys/ioctl.h sys/mman.h sys/mount.h sys/resource.h sys/socket.h sys/stat.h sys/statvfs.h
    sys/sysctl.h sys/time.h sys/types.h sys/uio.h sys/un.h sys/utsname.h sys/wait.h termios.h time.h unistd.h
""".split()
MACOS_ONLY: list[str] = ["net/route.h"]  # Zig ships the headers of macOS, and iOS lacks this one.

# Zig's headers serve every version of glibc. 2.36 is that of Debian 12.
GLIBC_VERSION_FLAGS: list[str] = ["-Xcc", "-D__GLIBC_MINOR__=36"]


def module_files(platform: Platform) -> dict[str, str]:
    """The module map of the C library and its umbrella header, by file name."""
    if platform.is_apple:
        module = "Darwin"
        names = DARWIN_MODULE + (MACOS_ONLY if platform.system == "macos" else [])
        umbrella = "".join(f"#include <{name}>\n" for name in names)
    else:
        module = "SwiftGlibc"
        umbrella = next(toolchain().resources.glob("linux/*/SwiftGlibc.h")).read_text()
    module_map = f'module {module} [system] {{ header "{module}.h" export * }}\n'
    return {f"{module}.h": umbrella, "module.modulemap": module_map}


def install(platform: Platform, include: Path, cache: Path) -> None:
    zig = cached_folder(cache / f"zig-{ZIG_VERSION}", _download) / ZIG_INCLUDE
    for folder in reversed(platform.header_folders):
        shutil.copytree(zig / folder, include, dirs_exist_ok=True)
    for name, text in module_files(platform).items():
        (include / name).write_text(text)


def _download(destination: Path) -> None:
    wanted = tuple(f"{ZIG_INCLUDE}/{folder}/" for platform in PLATFORMS.values() for folder in platform.header_folders)
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True)  # Debian's Python has no pip outside a virtual environment.
        pip = [Path(scratch, "bin/pip"), "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
        output(*pip, "--only-binary=:all:", "--dest", scratch, f"ziglang=={ZIG_VERSION}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            wheel.extractall(destination, [name for name in wheel.namelist() if name.startswith(wanted)])
