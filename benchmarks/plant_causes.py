"""Plants real causes of slowness, and counts how often `pipeline compare` names them.

plant_causes.py build PROGRAMS --arch 90          the program and its faulty variants
plant_causes.py collect PROGRAMS REPORTS          one benchmark for each fault, on this machine
plant_causes.py score PROGRAM REPORTS             the confusion table; it needs no GPU
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BASELINES = 6  # on each back end; each makes a pair with the next
WORTH_NAMING = 1.1


@dataclass
class Fault:
    causes: list[str]
    options: list[str] = field(default_factory=list)
    program: str = "release"
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "+".join(self.causes)

    def __add__(self, other: Fault) -> Fault:
        program = other.program if self.program == "release" else self.program
        options, variables = self.options + other.options, self.variables | other.variables
        return Fault(self.causes + other.causes, options, program, variables)


DEVICE_DEBUG = Fault(["device-debug-build"], program="device-debug")
SPILL = Fault(["register-spill"], program="register-cap")
PAGEABLE = Fault(["pageable-memory"], ["--memory=pageable"])
BLOCKING_WAITS = Fault(["blocking-sync"], ["--sync=block"])
FEWER_THREADS = Fault(["fewer-threads"], ["--threads=1"])
SCALAR = Fault(["simd-level"], ["--simd=scalar"])
COLD = Fault(["cold-cache"], ["--cold"])

FAULTS = {
    "cuda": [
        DEVICE_DEBUG,
        SPILL,
        Fault(["fp64"], program="fp64"),
        Fault(["ptx-jit"], program="ptx", variables={"CUDA_CACHE_DISABLE": "1"}),
        PAGEABLE,
        Fault(["no-overlap"], ["--streams=1"]),
        Fault(["launch-blocking"], variables={"CUDA_LAUNCH_BLOCKING": "1"}),
        BLOCKING_WAITS,
        Fault(["idle-wakeup"], ["--pause=5"]),
        Fault(["gpu-contention"]),
        FEWER_THREADS,
        COLD,
        DEVICE_DEBUG + PAGEABLE,
        SPILL + FEWER_THREADS,
    ],
    "cpu": [
        Fault(["host-debug-build"], program="host-debug"),
        Fault(["cpu-contention"]),
        FEWER_THREADS,
        SCALAR,
        COLD,
        SCALAR + Fault(["fewer-threads"], [f"--threads={max(1, (os.cpu_count() or 2) // 4)}"]),
    ],
}


def build(programs: Path, arch: str | None, cmake_options: list[str]) -> None:
    # (build type, nvcc's -arch, its other flags)
    variants = {"host-debug": ("Debug", None, ""), "release": ("Release", arch and f"sm_{arch}", "")}
    if arch:
        variants |= {
            "device-debug": ("Release", f"sm_{arch}", "-G"),
            "register-cap": (
                "Release",
                f"sm_{arch}",
                f"-maxrregcount=32 -include {HERE}/planted/register_cap.cuh",
            ),
            "fp64": ("Release", f"sm_{arch}", f"-include {HERE}/planted/fp64.cuh"),
            "ptx": ("Release", f"compute_{arch}", ""),
        }

    def build_variant(name: str) -> None:
        build_type, target, flags = variants[name]
        folder = str(programs / f"build-{name}")
        settings = [
            f"-DCMAKE_BUILD_TYPE={build_type}",
            f"-DPIPELINE_CUDA={'ON' if target else 'OFF'}",
            f"-DPIPELINE_CUDA_ARCHITECTURES={target or ''}",
            f"-DPIPELINE_CUDA_FLAGS={flags}",
        ]
        subprocess.run(["cmake", "-S", str(HERE.parent), "-B", folder, *settings, *cmake_options], check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "pipeline", "-j", str(jobs)], check=True)
        shutil.copy(f"{folder}/bin/pipeline", programs / name)

    jobs = max(1, (os.cpu_count() or 1) // 4)
    with ThreadPoolExecutor(len(variants)) as builders:
        list(builders.map(build_variant, variants))


@contextlib.contextmanager
def rivals(fault: Fault, programs: Path) -> Iterator[None]:
    commands = []
    if "gpu-contention" in fault.causes:
        commands = [
            [str(programs / "release"), "bench", "--backend=cuda", "--cases=resident", "--seconds=60", "-q"]
        ]
    if "cpu-contention" in fault.causes:
        commands = [[sys.executable, "-c", "while True: pass"]] * (2 * (os.cpu_count() or 1))
    processes = [subprocess.Popen(command) for command in commands]
    try:
        time.sleep(2 if processes else 0)
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def collect(programs: Path, reports: Path, backend: str, bench_options: list[str]) -> None:
    """Baselines are spread among the faults, so that the pairs without a difference meet the same drift."""
    faults = FAULTS[backend]
    runs = [((i + 0.5) / len(faults), fault.name, fault) for i, fault in enumerate(faults)]
    runs += [(i / (BASELINES - 1), f"baseline-{i}", Fault([])) for i in range(BASELINES)]
    reports.mkdir(parents=True, exist_ok=True)
    for _, name, fault in sorted(runs, key=lambda run: run[0]):
        start, report = time.monotonic(), reports / f"{backend}-{name}.json"
        command = [str(programs / fault.program), "bench", "-q", f"--backend={backend}", f"--output={report}"]
        with rivals(fault, programs):
            done = subprocess.run(command + fault.options + bench_options, env=os.environ | fault.variables)
        print(f"{report.name}: exit {done.returncode} after {time.monotonic() - start:.1f} s", flush=True)


def compare(program: Path, a: Path, b: Path) -> list[dict[str, Any]]:
    done = subprocess.run(
        [str(program), "compare", str(a), str(b), "--json"], check=True, capture_output=True
    )
    answer = json.loads(done.stdout)
    return [answer, *answer["cases"].values()]


def named(cases: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(cause["id"] for case in cases for cause in case["causes"]))


def score_fault(program: Path, reports: Path, backend: str, fault: Fault) -> bool | None:
    """Judged by the case that it slows most. None if it costs too little to count."""
    cases = compare(program, reports / f"{backend}-baseline-2.json", reports / f"{backend}-{fault.name}.json")
    # Only one fault belongs to start-up, which varies twofold on its own.
    cases = [case for case in cases if (case["case"] == "startup") == ("ptx-jit" in fault.causes)]
    cases.sort(key=lambda case: -case["ratio"])
    worst, everything = cases[0], named(cases)
    first = worst["causes"][0] if worst["causes"] else None
    is_right = first is not None and first["id"] in fault.causes and set(fault.causes) <= set(everything)
    counts = worst["ratio"] >= WORTH_NAMING
    cells = [
        backend,
        " + ".join(fault.causes),
        f"{worst['ratio']:.2f}x {worst['case']}",
        f"{first['id']} ({first['share']:.0%})"
        if first
        else "(unexplained)"
        if worst["verdict"] != "same"
        else "(same)",
        ", ".join(cause for cause in everything if not first or cause != first["id"]),
        ("yes" if is_right else "**no**") if counts else "costs under 10%",
    ]
    print("| " + " | ".join(cells) + " |")
    return is_right if counts else None


def score(program: Path, reports: Path) -> bool:
    backends = [backend for backend in FAULTS if (reports / f"{backend}-baseline-0.json").exists()]
    print("| back end | planted | worst case | named first there | also named | right |")
    print("|-|-|-|-|-|-|")
    marks = [
        score_fault(program, reports, backend, fault) for backend in backends for fault in FAULTS[backend]
    ]
    right, judged = marks.count(True), marks.count(True) + marks.count(False)
    print(f"\nNamed first: {right} of the {judged} faults that cost 10% or more.")

    pairs = [
        compare(
            program, reports / f"{backend}-baseline-{i}.json", reports / f"{backend}-baseline-{i + 1}.json"
        )
        for backend in backends
        for i in range(BASELINES - 1)
    ]
    same = sum(cases[0]["overall_verdict"] == "same" for cases in pairs)
    invented = [cause for cases in pairs for cause in named(cases)]
    print(f"Pairs with no difference: {same} of {len(pairs)} called the same.", end=" ")
    print(f"Causes named for them: {', '.join(invented) or 'none'}.")
    return judged > 0 and right >= 0.9 * judged and not invented


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    step = steps.add_parser("build", help="other options go to CMake")
    step.add_argument("programs", type=Path)
    step.add_argument(
        "--arch", help="the GPU's compute capability, such as 90; without it, the CPU's variants only"
    )
    step = steps.add_parser("collect", help="other options, such as --seconds=2, go to `pipeline bench`")
    step.add_argument("programs", type=Path)
    step.add_argument("reports", type=Path)
    step.add_argument("--backend", nargs="+", choices=list(FAULTS), default=list(FAULTS))
    step = steps.add_parser("score")
    step.add_argument("program", type=Path)
    step.add_argument("reports", type=Path)
    arguments, rest = parser.parse_known_args()

    if arguments.step == "score":
        return 0 if score(arguments.program.resolve(), arguments.reports) else 1
    if arguments.step == "build":
        build(arguments.programs, arguments.arch, rest)
    else:
        for backend in arguments.backend:
            collect(arguments.programs.resolve(), arguments.reports, backend, rest)
    return 0


if __name__ == "__main__":
    sys.exit(main())
