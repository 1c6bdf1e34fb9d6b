"""Takes each figure when it is first asked for. A measurement that fails costs only its own figures."""

from __future__ import annotations

import json
import math
import os
import pickle
import statistics
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np
import tifffile
from workload import (
    BATCH,
    FEW_FRAMES,
    SIDE,
    SIGMA,
    WINDOW,
    Array,
    Files,
    Outcome,
    keep_to_one_core,
    seconds_of,
)

HERE = Path(__file__).resolve().parent
TIME_LIMIT_S = 150  # of one process
LINK_ROUNDS = 5

# The tolerance for the program's default window, which fits other samples than the peers do, and other noise.
OWN_WINDOW = 0.1

SHAPES = {
    "640x480": (640, 480, []),
    "4096x3000": (4096, 3000, []),
    "8192x64": (8192, 64, []),
    "2047x2048": (2047, 2048, []),
    "8-bit": (SIDE, SIDE, ["--sample=u8"]),
    "columns": (SIDE, SIDE, ["--axis=columns"]),
    "blur 2": (SIDE, SIDE, ["--blur=2"]),
}


# Whole processes, as frames and cores; 0 stands for all.
JOBS = [(frames, 0) for frames in (1, 16, 256, 1024, 2048, 4096)] + [(16, 4), (256, 4), (512, 4), (2048, 4)]
BACKENDS = ("auto", "cpu", "cuda")


def job_name(frames: int, cores: int) -> str:
    return f"{frames:,} frame{'s' if frames > 1 else ''}" + (f" on {cores} cores" if cores else "")


def length_figures(frames: int, cores: int) -> tuple[str, ...]:
    return tuple(f"{backend}, {job_name(frames, cores)}" for backend in BACKENDS)


def kernel_seconds(report: Any) -> float:
    """Gives the GPU's time in a report, less its copies and waits."""
    return sum(s["gpu_s"] or 0 for s in report["stages"] if s["name"] not in ("HtoD", "DtoH", "queued"))


def run(*words: object, **options: Any) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT_S, **options)
    if done.returncode:
        raise RuntimeError(f"exit {done.returncode} from {' '.join(command)}\n{done.stderr[-1500:]}")
    return str(done.stdout)


class Lab:
    def __init__(self, program: Path, folder: Path, stack_frames: int) -> None:
        self.program, self.folder, self.stack_frames = program, folder, stack_frames
        self.files = Files(folder / "batch.tif", folder / "stack.tif")
        self.seconds: dict[str, float] = {}
        self.deviations: dict[str, float] = {}  # the largest of each contestant's centres, in pixels
        self.problems: dict[str, str] = {}
        self.pending = self.measurements()
        self.synthesize(self.files.batch, BATCH)
        results = folder / "reference.npy"
        run(program, self.files.batch, "--backend=cpu", f"--window={WINDOW}", "-o", results)
        self.reference = np.load(results)["center"].astype(np.float64)
        self.stack_writer: Any = None

    def measurements(self) -> dict[tuple[str, ...], Callable[[], Outcome]]:
        """By the names of the figures that each gives."""
        peer = self.run_peer
        return {
            ("reading GPU memory",): partial(peer, "peers_cupy.memory_ceiling"),
            ("page-cache read", "page-cache read in pieces"): partial(
                peer, "peers_cpu.page_cache", needs_stack=True
            ),
            ("realistic stripe", "torch.compile on the stripe"): partial(peer, "realistic.resident"),
            ("CuPy",): partial(peer, "peers_cupy.resident"),
            ("torch.compile",): partial(peer, "peers_torch.resident"),
            ("tifffile + CuPy, plain",): partial(peer, "peers_cupy.from_file_plain", needs_stack=True),
            ("tifffile + CuPy, pinned", "tifffile + CuPy, 2,048 frames"): self.whole_peer,
            ("SciPy",): partial(peer, "peers_cpu.scipy"),
            ("scikit-image",): partial(peer, "peers_cpu.scikit_image"),
            ("OpenCV",): partial(peer, "peers_cpu.opencv"),
            ("resident",): partial(self.shape, "resident", SIDE, SIDE, []),
            ("host", "latency median", "latency p99", "pinned upload", "one frame's upload"): self.from_host,
            ("to .npy", "to .npy, whole process"): partial(self.from_file, "to .npy", "cuda", "npy"),
            ("to .csv",): partial(self.from_file, "to .csv", "cuda", "csv"),
            ("all cores",): partial(self.from_file, "all cores", "cpu", "npy"),
            ("one core",): self.one_core,
            **{length_figures(*job): partial(self.whole_processes, *job) for job in JOBS},
            ("whole machine, pinned memory", "the link beside it"): self.machine_from_host,
            ("whole machine, TIFF", "CUDA alone, TIFF"): self.machine_from_file,
            ("start on the GPU", "bare CUDA context"): self.start_on_gpu,
            ("start on the CPU",): self.start_on_cpu,
            **{(name,): partial(self.shape, name, *shape) for name, shape in SHAPES.items()},
        }

    def figure(self, name: str) -> float:
        """In seconds. NaN if it could not be measured."""
        for names in [names for names in self.pending if name in names]:
            start = time.perf_counter()
            try:
                outcome = self.pending.pop(names)()
                self.seconds.update(outcome.seconds)
                if outcome.centers is not None:
                    self.check_centers(names[0], outcome.centers, outcome.tolerance)
            except Exception as error:
                self.problems[names[0]] = f"{type(error).__name__}: {error}"
            found = ", ".join(f"{each} {self.seconds.get(each, math.nan) * 1e6:.2f} us" for each in names)
            print(
                f"[{time.perf_counter() - start:5.1f} s] {found}",
                self.problems.get(names[0], ""),
                file=sys.stderr,
            )
        return self.seconds.get(name, math.nan)

    def check_centers(self, name: str, centers: Array, tolerance: float) -> None:
        deviation = float(np.abs(centers - np.resize(self.reference, len(centers))).max())
        self.deviations[name] = deviation
        if not deviation <= tolerance:
            raise ValueError(f"its centres differ by up to {deviation:.2g} px")

    def synthesize(self, path: Path, frames: int) -> None:
        run(
            self.program,
            "synth",
            "-o",
            path,
            f"--size={SIDE}x{SIDE}",
            f"--frames={frames}",
            f"--sigma={SIGMA}",
        )

    def start_stack(self) -> None:
        """Writes the large stack in the background, which disturbs nothing that stays in GPU memory."""

        def write() -> None:
            frames = tifffile.imread(self.files.batch)
            with self.files.stack.open("wb") as file:
                with tifffile.TiffWriter(file, bigtiff=True) as stack:
                    for i in range(self.stack_frames):
                        stack.write(frames[i % BATCH], contiguous=True)
                file.flush()
                os.fsync(file.fileno())  # or the write-back would run beside later timings

        self.stack_writer = self.stack_writer or ThreadPoolExecutor(1).submit(write)

    def stack(self) -> Path:
        self.start_stack()
        self.stack_writer.result()
        return self.files.stack

    def settle(self) -> None:
        if self.stack_writer:
            self.stack_writer.exception()

    def run_peer(self, function: str, needs_stack: bool = False) -> Outcome:
        path = self.folder / "outcome.pickle"
        stack = self.stack() if needs_stack else self.files.stack
        run(sys.executable, "-B", HERE / "run_peer.py", function, self.files.batch, stack, path)
        outcome: Outcome = pickle.loads(path.read_bytes())
        return outcome

    def whole_peer(self) -> Outcome:
        self.stack()
        self.figure("CuPy")  # fills its cache of compiled kernels
        start = time.perf_counter()
        centers = self.run_peer("peers_cupy.from_file_pinned").centers
        each = (time.perf_counter() - start) / self.stack_frames
        whole = {"tifffile + CuPy, 2,048 frames": each * 2048} if self.stack_frames == 2048 else {}
        return Outcome({"tifffile + CuPy, pinned": each} | whole, centers)

    def bench(self, cases: str, seconds: float, *options: str) -> Any:
        report = self.folder / "bench.json"
        run(
            self.program,
            "bench",
            "--backend=cuda",
            f"--cases={cases}",
            f"--seconds={seconds}",
            "-o",
            report,
            *options,
        )
        return json.loads(report.read_bytes())

    def shape(self, name: str, width: int, height: int, options: list[str]) -> Outcome:
        """Scaled to the pixels of the default frame."""
        report = self.bench("resident", 0.3, f"--size={width}x{height}", *options)
        return Outcome({name: report["us_per_frame"]["resident"] * 1e-6 * SIDE * SIDE / (width * height)})

    def from_host(self) -> Outcome:
        """In turns with the ceilings, since a shared machine's link changes from minute to minute."""
        rounds = []
        for _ in range(LINK_ROUNDS):
            ceilings = self.run_peer("peers_cupy.link_ceilings").seconds
            report = self.bench("host,latency", 1, f"--size={SIDE}x{SIDE}")
            latency = report["cases"]["latency"]
            microseconds = {
                "host": report["us_per_frame"]["host"],
                "latency median": latency["median_us"],
                "latency p99": latency["p99_us"],
            }
            rounds.append(ceilings | {name: value * 1e-6 for name, value in microseconds.items()})
        return Outcome({name: statistics.median(each[name] for each in rounds) for name in rounds[0]})

    def from_file(self, name: str, backend: str, suffix: str) -> Outcome:
        results, report = self.folder / f"results.{suffix}", self.folder / "report.json"
        command = partial(run, self.program, self.stack(), f"--backend={backend}", "-o", results)
        whole, steady = [], []
        for _ in range(3):
            results.unlink(missing_ok=True)
            whole.append(seconds_of(command))
            results.unlink()
            command("--report", report)
            steady.append(json.loads(report.read_bytes())["wall_s"])
        seconds = {name: steady, f"{name}, whole process": whole}
        medians = {key: statistics.median(times) / self.stack_frames for key, times in seconds.items()}
        return Outcome(medians, read_centers(results, self.stack_frames), OWN_WINDOW)

    def frames_of_stack(self, frames: int) -> list[object]:
        """The words for about that many frames. The stack is named several times if need be."""
        times = round(frames / self.stack_frames)
        return [self.stack()] * times if times else [self.stack(), f"--frames=0:{frames}"]

    def whole_processes(self, frames: int, cores: int) -> Outcome:
        """The back ends take turns, and must write the same bytes."""
        results = self.folder / "results.npy"
        allowed = sorted(os.sched_getaffinity(0))[: cores or None]
        confine = ["taskset", "-c", ",".join(map(str, allowed))]
        command = partial(run, *confine, self.program, *self.frames_of_stack(frames), "-o", results)
        times: dict[str, list[float]] = {backend: [] for backend in BACKENDS}
        checksums = set()
        for _ in range(3):
            for backend in BACKENDS:
                results.unlink(missing_ok=True)
                times[backend].append(seconds_of(partial(command, f"--backend={backend}")))
                checksums.add(zlib.crc32(results.read_bytes()))
        if len(checksums) > 1:
            raise ValueError("the back ends' results differ")
        return Outcome(dict(zip(length_figures(frames, cores), map(statistics.median, times.values()))))

    def machine_from_host(self) -> Outcome:
        rounds = []
        for _ in range(3):
            link = self.run_peer("peers_cupy.link_ceilings").seconds["pinned upload"]
            host = self.bench("machine", 2, "--backend=auto")["machine"]["host"]
            rounds.append((host["us_per_frame"] * 1e-6, link))
        ours, link = map(statistics.median, zip(*rounds))
        return Outcome({"whole machine, pinned memory": ours, "the link beside it": link})

    def machine_from_file(self) -> Outcome:
        results, report = self.folder / "results.npy", self.folder / "report.json"
        ways = {"CUDA alone, TIFF": "--backend=cuda", "whole machine, TIFF": "--gpu-threshold=0"}
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(3):
            for name, option in ways.items():
                results.unlink(missing_ok=True)
                run(self.program, self.stack(), option, "-o", results, "--report", report)
                times[name].append(json.loads(report.read_bytes())["wall_s"] / self.stack_frames)
        medians = {name: statistics.median(each) for name, each in times.items()}
        return Outcome(medians, read_centers(results, self.stack_frames), OWN_WINDOW)

    def one_core(self) -> Outcome:
        results = self.folder / "results.npy"
        words = [
            self.program,
            self.stack(),
            f"--frames=0:{FEW_FRAMES}",
            "--backend=cpu",
            "--threads=1",
            "-o",
            results,
        ]
        times = [seconds_of(partial(run, *words, preexec_fn=keep_to_one_core)) for _ in range(3)]
        return Outcome(
            {"one core": statistics.median(times) / FEW_FRAMES}, read_centers(results, FEW_FRAMES), OWN_WINDOW
        )

    def start_ups(self, commands: dict[str, list[object]], repeats: int) -> Outcome:
        """The commands take turns, so that a slow spell meets all of them."""
        self.synthesize(self.folder / "one.tif", 1)
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(repeats):
            for name, words in commands.items():
                times[name].append(seconds_of(partial(run, *words, cwd=self.folder)))
        return Outcome({name: statistics.median(each) for name, each in times.items()})

    def start_on_gpu(self) -> Outcome:
        bare = self.folder / "bare_context"
        sources = ["benchmarks/bare_context.c", "platform/library_posix.c", "platform/error.c"]
        run("cc", "-O2", "-I.", *sources, "-ldl", "-o", bare, cwd=HERE.parent)
        ours = [self.program, "one.tif", "--backend=cuda", "-o", "one.npy"]
        return self.start_ups({"bare CUDA context": [bare], "start on the GPU": ours}, 5)

    def start_on_cpu(self) -> Outcome:
        return self.start_ups(
            {"start on the CPU": [self.program, "one.tif", "--backend=cpu", "-o", "one.npy"]}, 21
        )


def read_centers(path: Path, frames: int) -> Array:
    if path.suffix == ".csv":  # parsing it all would take longer than the rest of its row
        with path.open() as file:
            column = file.readline().split(",").index("center")
            return np.loadtxt(file, delimiter=",", usecols=column, max_rows=BATCH * SIDE)
    centers = np.load(path)["center"]
    if len(centers) != frames * SIDE:
        raise ValueError(f"{len(centers)} records for {frames} frames")
    return centers
