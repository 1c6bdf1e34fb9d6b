#!/usr/bin/env python3
"""Measures this machine's ceilings, the peers and the program in one run, on Linux.

Checks that all find the same centres, prints the tables, and writes head_to_head.json and head_to_head.svg.
The exit status is 1 if a measurement failed or centres differ.
It needs numpy, tifffile and matplotlib, and for their own rows cupy, torch, scipy, scikit-image, opencv
and the package pipeline.
"""

from __future__ import annotations

import argparse
import json
import re
import signal
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from comparisons import IN_GPU_MEMORY, ON_THE_STACK, ROWS
from lab import Lab, run
from presentation import draw_chart, tables
from workload import BATCH, FEW_FRAMES, FRAME_BYTES, cores

PEER_PACKAGES = re.compile(r"cupy.*|torch|opencv-python.*|scipy|scikit.image|tifffile|numpy")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "program", type=Path, help="the program, or a .json of figures to print and draw again"
    )
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    parser.add_argument("--gib", type=float, default=16, help="the size of the TIFF stack (default: 16)")
    parser.add_argument("--scratch", type=Path, help="where that stack goes (default: the temporary folder)")
    parser.add_argument("-o", "--output", type=Path, default=Path(), help="the folder for figures and chart")
    return parser.parse_args()


def describe_setting(lab: Lab) -> dict[str, str]:
    try:
        gpu = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").splitlines()[0]
    except (OSError, RuntimeError):
        gpu = "none"
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = {
        f"{d.name} {d.version}" for d in metadata.distributions() if PEER_PACKAGES.fullmatch(d.name or "")
    }
    return {
        "program": run(lab.program, "--version").splitlines()[0],
        "GPU": gpu.replace(", ", ", driver "),
        "CPU": f"{cores()} cores" + (f" of {processor[1]}" if processor else ""),
        "stack": f"{lab.stack_frames * FRAME_BYTES / 2**30:g} GiB",
        "peers": ", ".join(sorted(packages)),
    }


def measure(lab: Lab, rows: list[str], path: Path) -> None:
    """Stores the figures after each row, so that a run which is cut short keeps them."""
    figures = {
        "schema": 1,
        "setting": describe_setting(lab),
        "seconds": lab.seconds,
        "center_deviation_px": lab.deviations,
        "problems": lab.problems,
    }
    if ON_THE_STACK.intersection(rows):
        lab.start_stack()
    for row in sorted(set(rows), key=list(ROWS).index):
        if row not in IN_GPU_MEMORY:
            lab.settle()
        for comparison in ROWS[row]:
            for name in (comparison.ours, *comparison.beside):
                lab.figure(name)
        path.write_text(json.dumps(figures, indent=1) + "\n")


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the stack is removed
    arguments.output.mkdir(parents=True, exist_ok=True)
    path = arguments.program
    if path.suffix != ".json":
        path = arguments.output / "head_to_head.json"
        frames = max(FEW_FRAMES, round(arguments.gib * 2**30 / FRAME_BYTES / BATCH) * BATCH)
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
            measure(Lab(arguments.program.resolve(), Path(folder).resolve(), frames), arguments.rows, path)
    figures = json.loads(path.read_bytes())
    print(tables(figures), flush=True)
    draw_chart(figures, arguments.output / "head_to_head.svg")
    return 1 if figures["problems"] else 0


if __name__ == "__main__":
    sys.exit(main())
