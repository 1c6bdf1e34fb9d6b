#!/usr/bin/env python3
"""Prints what a frame of 2048x2048 costs with other lines and options than the head-to-head's."""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from lab import kernel_seconds, run
from presentation import duration
from workload import BATCH, SIDE

PASSES = 16  # over one batch of frames

# The options for `synth`, and those for measuring.
SCENES = {
    "sigma 3": (["--sigma=3"], []),
    "sigma 20": (["--sigma=20"], []),
    "sigma 100": (["--sigma=100"], []),
    "only noise": (["--amplitude=0"], []),
    **{
        f"sigma 3, `{option}`": (["--sigma=3"], option.split())
        for option in (
            "--peaks 2",
            "--weights photon",
            "--ground slope",
            "--shape voigt",
            "--pixel-area",
            "--columns flux",
        )
    },
}


def report_of(program: Path, stack: Path, *options: str) -> Any:
    report = stack.with_name("report.json")
    run(program, *[stack] * PASSES, "-o", stack.with_name("results.npy"), "--report", report, *options)
    return json.loads(report.read_bytes())


def run_seconds(program: Path, stack: Path, options: list[str], with_gpu: bool) -> list[float]:
    reports = [report_of(program, stack, *options, "--backend=cpu", "--threads=1")]
    fit = sum(stage["host_s"] for stage in reports[0]["stages"] if "GsFit" in stage["name"])
    seconds = [fit, reports[0]["wall_s"]]
    if with_gpu:
        # On one stream no kernel waits for another.
        for alone in [f"--batch={BATCH}", "--streams=1", "--threads=1"], []:
            reports.append(report_of(program, stack, *options, "--backend=cuda", *alone))
        seconds += [kernel_seconds(reports[1]), reports[2]["wall_s"]]
    if len({report["result_checksum"] for report in reports}) > 1:
        raise ValueError("the results differ")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--gpu", action="store_true", help="add CUDA")
    args = parser.parse_args()
    program = args.program.resolve()
    heads = ["line", "the fit, one core", "TIFF to .npy, one core"]
    heads += ["CUDA's kernels", "TIFF to .npy, CUDA"] * args.gpu
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    with tempfile.TemporaryDirectory() as folder:
        stack = Path(folder) / "stack.tif"
        for name, (scene, options) in SCENES.items():
            run(program, "synth", "-o", stack, f"--size={SIDE}x{SIDE}", f"--frames={BATCH}", *scene)
            seconds = run_seconds(program, stack, options, args.gpu)
            print(f"| {name} | {' | '.join(duration(s / (PASSES * BATCH)) for s in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
