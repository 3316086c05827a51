"""The toolchain's own module interfaces, edited to fit another system. Availability is left as it is."""

import re

from cross.platforms import Platform
from cross.toolchain import toolchain

Edit = tuple[str, str]  # A pattern, and its replacement.

EDITS: list[Edit] = [
    (r" -O ", " -Onone "),
    (r" -library-level api| -target-min-inlining-version min", ""),
    (r"@backDeployed\(.*?\)", ""),
    (r"self = _stdlib_(remainder|squareRoot)l\(.*\)", "fatalError()"),
]
APPLE_EDITS: list[Edit] = [
    # Apple builds these modules for its newest system. Only their own text goes unchecked, not the code that uses them.
    (r" -Onone ", " -Onone -disable-availability-checking "),
    (r"^import Glibc\n", ""),
    (r"_swift_stdlib_gettid\(\)", "UInt32(1)"),
]
# The type checker wants it once Objective-C is turned on.
OBJC_POINTER: str = "public struct AutoreleasingUnsafeMutablePointer<Pointee> {}\n"
ARM_EDITS: list[Edit] = [(r"CLongDouble = Swift.Float80", "CLongDouble = Swift.Double")]
# Glibc's overloads for x86's long double, each with the indented lines and closing brace of its body.
ARM_GLIBC_EDITS: list[Edit] = [(r"^\S.*Swift\.Float80.*\n(?:[ }].*\n)*", "")]


def interfaces(platform: Platform) -> dict[str, str]:
    """By module name, each after those that it imports."""
    c_library = [] if platform.is_apple else ["Glibc"]
    modules = ["Swift", "SwiftOnoneSupport", *c_library]
    modules += ["_Concurrency", "_StringProcessing", "Synchronization", "Observation"]
    return {module: _interface(module, platform) for module in modules}


def _interface(module: str, platform: Platform) -> str:
    edits = EDITS + (APPLE_EDITS if platform.is_apple else [])
    if platform.is_arm:
        edits += ARM_EDITS + (ARM_GLIBC_EDITS if module == "Glibc" else [])
    text = toolchain().interface(module).replace(f"-target {toolchain().triple}", f"-target {platform.triple}")
    for pattern, replacement in edits:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text + (OBJC_POINTER if platform.is_apple and module == "Swift" else "")
