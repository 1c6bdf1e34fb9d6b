"""How fast inputs are read: each format beside its bare library and a peer, growth, and many files.

cmake --build build --target pipeline reading && python3 benchmarks/reading.py
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import reading_formats
import tifffile
from workload import cpu_clock, seconds_of

MANY = 100_000


def write_stack(path: Path, frames: int, height: int, width: int, **options: Any) -> Path:
    light = 100 + 3000 * np.exp(-0.5 * ((np.arange(width) - width / 2) / 3) ** 2)
    frame = np.random.default_rng(1).poisson(light, (height, width)).astype(np.uint16)
    stack = np.broadcast_to(frame, (frames, height, width))
    tifffile.imwrite(path, stack, photometric="minisblack", metadata=None, **options)
    return path


class Bench:
    def __init__(self, build: Path, threads: int, clock: str, repeats: int, folder: Path) -> None:
        self.repeats = repeats
        self.build, self.threads, self.clock, self.folder = build, str(threads), clock, folder

    def reader(self, source: Path, *flags: str) -> dict[str, float]:
        """The least microseconds a frame for each part."""
        command = [str(self.build / "reading"), self.threads, str(source), *flags]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(self.repeats)]
        parts = runs[0].keys() - {"frames"}
        return {
            part: min(1e6 * run[part][f"{self.clock}_s"] / run["frames"] for run in runs) for part in parts
        }

    def program(self, source: Path) -> tuple[float, float]:
        """The least seconds and MiB of whole runs. A child of this process would start out as large as it."""
        command = [
            "/usr/bin/time",
            "-f",
            "%e %U %S %M",
            str(self.build / "bin/pipeline"),
            str(source),
            "--quiet",
        ]
        command += ["-o", str(self.folder / "out.npy"), "--backend", "cpu", "--threads", self.threads]
        runs = [subprocess.run(command, capture_output=True, check=True).stderr for _ in range(self.repeats)]
        wall, user, system, kib = np.array([run.split()[-4:] for run in runs], float).T
        return min(wall if self.clock == "wall" else user + system), min(kib) / 1024

    def deflate(self) -> None:
        for predictor in False, True:
            stack = write_stack(
                self.folder / "a.tif", 16, 2048, 2048, compression="zlib", predictor=predictor
            )
            us = self.reader(stack, "deflate")
            share = us["inflate"] / us["read"]
            print(
                f"Deflate, predictor {predictor}: {us['read']:.0f} us a frame, {share:.0%} of the bare rate"
            )

    def in_threads(self, pool: ThreadPoolExecutor, jobs: reading_formats.Jobs, frames: int) -> float:
        """The least microseconds a frame."""
        clock = time.perf_counter if self.clock == "wall" else cpu_clock
        seconds = [
            seconds_of(lambda: list(pool.map(lambda job: job() is None, jobs)), clock)
            for _ in range(self.repeats)
        ]
        return 1e6 * min(seconds) / frames

    def formats(self) -> None:
        print("| format | ours, us a frame | bare library | its us | share of its rate | peer | its us |")
        with ThreadPoolExecutor(int(self.threads)) as pool:
            for case in reading_formats.cases(self.folder, int(self.threads)):
                ours, bare = self.reader(case.source)["read"], self.in_threads(pool, case.bare, case.frames)
                peer = f"{self.in_threads(pool, case.peer, case.frames):.0f}" if case.peer else ""
                print(
                    f"| {case.name} | {ours:.0f} | {case.library} | {bare:.0f} | {bare / ours:.0%} ", end=""
                )
                print(f"| {case.peer_name} | {peer} |", flush=True)

    def growth(self) -> None:
        for frames in MANY // 10, MANY:
            seconds, mib = self.program(write_stack(self.folder / "a.tif", frames, 32, 256))
            print(f"{frames} pages: {seconds:.2f} s, {mib:.1f} MiB")

    def many_files(self) -> None:
        stack, files = write_stack(self.folder / "a.tif", MANY, 64, 256), self.folder / "files"
        content = write_stack(self.folder / "one.tif", 1, 64, 256).read_bytes()
        files.mkdir()
        for index in range(MANY):
            (files / f"{index}.tif").write_bytes(content)
        for name, source in ("one stack", stack), (f"{MANY} files", files):
            us, (seconds, mib) = self.reader(source), self.program(source)
            print(f"{name}: found in {us['find']:.2f} us a frame, read in {us['read']:.1f} us, ", end="")
            print(f"measured in {1e6 * seconds / MANY:.1f} us, {mib:.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("cases", nargs="*", default=["formats", "deflate", "growth", "many_files"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build.resolve(), options.threads, options.clock, options.repeats, Path(folder))
        for case in options.cases:
            getattr(bench, case)()


if __name__ == "__main__":
    main()
