#!/usr/bin/env python3
"""Prints what a frame of 2048x2048 costs with other lines than the head-to-head's narrow one."""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from lab import run
from presentation import duration
from workload import BATCH, SIDE

PASSES = 16  # over one batch of frames
COPIES = {"HtoD", "DtoH"}

# The options for `synth`, and those for measuring.
SCENES = {
    "sigma 3": (["--sigma=3"], []),
    "sigma 20": (["--sigma=20"], []),
    "sigma 100": (["--sigma=100"], []),
    "only noise": (["--amplitude=0"], []),
    "sigma 3, `--peaks 2`": (["--sigma=3"], ["--peaks=2"]),
}


def report_of(program: Path, stack: Path, *options: str) -> Any:
    report = stack.with_name("report.json")
    run(program, *[stack] * PASSES, "-o", stack.with_name("results.npy"), "--report", report, *options)
    return json.loads(report.read_bytes())


def frame_seconds(program: Path, stack: Path, options: list[str]) -> list[float]:
    # On one stream no kernel waits for another.
    alone = report_of(
        program, stack, *options, "--backend=cuda", f"--batch={BATCH}", "--streams=1", "--threads=1"
    )
    kernels = sum(stage["gpu_s"] or 0 for stage in alone["stages"] if stage["name"] not in COPIES)
    runs = [report_of(program, stack, *options, f"--backend={backend}") for backend in ("cuda", "cpu")]
    if len({report["result_checksum"] for report in (alone, *runs)}) > 1:
        raise ValueError("the results differ")
    return [seconds / (PASSES * BATCH) for seconds in (kernels, *(report["wall_s"] for report in runs))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program.resolve()
    print("| line | CUDA's kernels | TIFF to .npy, CUDA | TIFF to .npy, all cores |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder) / "stack.tif"
        for name, (scene, options) in SCENES.items():
            run(program, "synth", "-o", stack, f"--size={SIDE}x{SIDE}", f"--frames={BATCH}", *scene)
            cells = [duration(seconds) for seconds in frame_seconds(program, stack, options)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
