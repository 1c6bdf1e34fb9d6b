"""Checks that includes follow the layers below, and that no modules include each other in a cycle.

Usage: python .ci/layers.py [ROOT]
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# Within a chain, a place may include itself and what stands to its left. Places that a comma separates do
# not include each other. A place is a file, or a folder without its subfolders: "." is the top level, and
# "formats/*" is each subfolder of formats by itself. The chain "" is between the top folders.
LAYERS = {
    "": ["platform < io, instrumentation, kernels < pipeline < app"],
    "platform": [". < gpu"],
    "kernels": [". < wide < survey, find, extract < choose < fit < judge < cpu < cpu/simd", "judge < cuda"],
    "io": [". < files, decode < formats/* < formats < feed", ". < files < write < draw"],
    "instrumentation": [". < inject < record", ". < load < explain < present", "load < record"],
    "pipeline": ["pipeline.h < options < plan < backend < backend/cpu, backend/cuda < engine",
                 "engine < from_files, from_memory < output, profile < api"],
    "app": ["command.h < bench, console < cli < commands < main.c"],
}  # fmt: skip
# The files on the left may include those on the right, whatever the layers say.
ALSO_ALLOWED = {
    "io/*": ["kernels/frame.h", "kernels/record.h"],
    "instrumentation/*": ["kernels/cuda/device.cuh"],
    "kernels/team.h": ["kernels/cuda/team.cuh"],
    "kernels/cuda/device.cuh": ["tests/stand_in/device.h"],
}
# The first folder may include only these files of the second.
ONLY = {("kernels", "platform"): ["platform/cpu.h"]}
# Each kind of outside header, its names, and the files that may include it.
OUTSIDE_HEADERS = [
    ("libtiff's header", "tiff*.h", "io/formats/tiff/* io/write/tiff_writer.c"),
    ("libjpeg's header", "jpeglib.h jerror.h", "io/formats/jpeg/jpeg.c"),
    ("Expat's header", "expat.h", "io/formats/tiff/ome.c"),
    ("an intrinsics header", "*intrin.h arm_*.h",
     "kernels/wide/* kernels/cpu/tile.h platform/cpu.c"),
    ("an OS header", "sys/* linux/* mach/* win*.h psapi.h io.h direct.h process.h malloc.h unistd.h fcntl.h "
                     "pthread.h sched.h semaphore.h dlfcn.h dirent.h poll.h signal.h termios.h",
     "platform/*"),
]  # fmt: skip
# These top folders are no part of the product, and may include anything.
UNCHECKED = "tests benchmarks examples data build* dist .*"

SOURCE_SUFFIXES = {".c", ".h", ".cu", ".cuh", ".cpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


class Include(NamedTuple):
    source: str
    line: int
    target: str  # a path from the root, or an outside header's name
    is_outside: bool

    def problem(self, reason: str) -> str:
        return f"{self.source}:{self.line}: includes {self.target}, but {reason}"


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def places_below(chains: list[str]) -> dict[str, set[str]]:
    """For each place, those that it may include. Chains that share a place continue each other."""
    below: dict[str, set[str]] = {}
    for chain in chains:
        left: set[str] = set()
        for layer in chain.split(" < "):
            places = layer.split(", ")
            for place in places:
                below.setdefault(place, set()).update(left)
            left = left.union(places, *(below[place] for place in places))
    return below


BELOW = {folder: places_below(chains) for folder, chains in LAYERS.items()}


class Place(NamedTuple):
    top: str
    entry: str  # as the top folder's chains spell it
    name: str  # its path from the root


def place_of(file: str) -> Place | None:
    top, _, rest = file.partition("/")
    if top not in BELOW[""]:
        return None
    if rest in BELOW[top]:
        return Place(top, rest, file)
    folder = PurePosixPath(rest).parent
    for entry in str(folder), f"{folder.parent}/*":
        if entry in BELOW[top]:
            return Place(top, entry, str(top / folder))
    return None


def why_forbidden(include: Include) -> str | None:
    if include.is_outside:
        for kind, names, homes in OUTSIDE_HEADERS:
            if matches(include.target, names.split()) and not matches(include.source, homes.split()):
                return f"{kind} belongs only in {', '.join(homes.split())}"
        return None
    if any(
        fnmatchcase(include.source, files) and include.target in ALSO_ALLOWED[files] for files in ALSO_ALLOWED
    ):
        return None
    source, target = place_of(include.source), place_of(include.target)
    if source is None or source == target:
        return None
    if target is None:
        return "that file is in no layer"
    if source.top == target.top:
        is_below = target.entry in BELOW[source.top][source.entry]
        return None if is_below else f"{target.name} is not below {source.name}"
    if target.top not in BELOW[""][source.top]:
        return f"{target.top} is not below {source.top}"
    only = ONLY.get((source.top, target.top))
    if only and include.target not in only:
        return f"of {target.top}, {source.top} may include only {', '.join(only)}"
    return None


def source_files(root: Path) -> list[str]:
    tops = [top for top in root.iterdir() if not matches(top.name, UNCHECKED.split())]
    paths = [path for top in tops for path in (top, *top.rglob("*")) if path.suffix in SOURCE_SUFFIXES]
    return sorted(path.relative_to(root).as_posix() for path in paths)


def includes_of(root: Path, file: str) -> Iterator[Include]:
    """Resolves names as the compiler does: in quotes beside the file first, and then from the root."""
    for number, line in enumerate((root / file).read_text(encoding="utf-8").split("\n"), 1):
        if match := INCLUDE.match(line):
            bracket, name = match.groups()
            folders = [(root / file).parent, root] if bracket == '"' else [root]
            paths = [(folder / name).resolve() for folder in folders]
            found = [path.relative_to(root) for path in paths if path.is_file() and root in path.parents]
            yield Include(file, number, found[0].as_posix() if found else name, not found)


def module_of(file: str) -> str:
    return re.sub(r"(_posix|_windows)?\.\w+$", "", file)


def cycles(includes: list[Include]) -> Iterator[str]:
    """Names each include that closes a cycle in a depth-first walk, with the others in that cycle."""
    edges: dict[str, dict[str, Include]] = {}
    for include in includes:
        source, target = module_of(include.source), module_of(include.target)
        if not include.is_outside and source != target:
            edges.setdefault(source, {}).setdefault(target, include)
    finished: set[str] = set()

    def walk(module: str, trail: list[Include]) -> Iterator[str]:
        if module in finished:
            return
        modules = [module_of(step.source) for step in trail]
        for target, include in edges.get(module, {}).items():
            if target in modules:
                steps = trail[modules.index(target) :]
                way_back = "; ".join(f"{step.source}:{step.line} includes {step.target}" for step in steps)
                yield include.problem(f"that closes a cycle: {way_back}")
            else:
                yield from walk(target, [*trail, include])
        finished.add(module)

    for module in edges:
        yield from walk(module, [])


def problems(root: Path) -> Iterator[str]:
    includes: list[Include] = []
    for file in source_files(root):
        if place_of(file) is None:
            yield f"{file}:1: this file is in no layer; move it, or add its folder to .ci/layers.py"
        includes += includes_of(root, file)
    for include in includes:
        if reason := why_forbidden(include):
            yield include.problem(reason)
    yield from cycles(includes)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(problems(root.resolve()))
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
