"""The CUDA back end on a driver that is slow, small, old or failing. Every test picks its own driver."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import IS_NATIVE, PROGRAM, ROOT

STAND_IN = Path(os.environ.get("PIPELINE_TEST_STAND_IN", ROOT / "build/tests/stand_in/libcuda.so.1"))
FRAMES, HEIGHT, WIDTH = 12, 16, 256
FRAME_BYTES = 2 * HEIGHT * WIDTH
OUT_OF_MEMORY, NO_BINARY, UNSUPPORTED_PTX, LAUNCH_FAILED, UNKNOWN = 2, 209, 222, 719, 999

pytestmark = [pytest.mark.cpu, pytest.mark.skipif(not STAND_IN.exists(), reason="no stand-in driver")]


def driver(**settings):
    return {"LD_LIBRARY_PATH": STAND_IN.parent} | {f"STAND_IN_{k.upper()}": v for k, v in settings.items()}


@pytest.fixture
def expected(program):
    """Writes in.tif, and gives the CPU's results as CSV."""
    return program.run(program.write_tiff(program.line_stack(FRAMES, HEIGHT, WIDTH)[0])).stdout


def on_cuda(program, *arguments, status=0, **settings):
    return program.run("in.tif", "--backend=cuda", *arguments, status=status, env=driver(**settings))


def test_reports_say_that_no_gpu_ran(program, expected):
    done = on_cuda(program, "--report=report.json", "--trace=trace.json", "--profile")
    assert done.stdout == expected
    assert "stand-in" in done.stderr
    assert b"stand-in" in program.read_bytes("report.json")
    assert b"stand-in" in program.read_bytes("trace.json")


@pytest.mark.parametrize(
    "options",
    [
        "--threads=1 --streams=1",
        "--threads=1 --streams=3 --sync=block",
        "--threads=4 --streams=2 --sync=yield",
        "--threads=2 --memory=pageable",
        "--threads=1 --staged --profile",
    ],
)
def test_any_order_of_stream_work_gives_the_same_results(program, expected, options):
    for seed in range(6 if IS_NATIVE else 2):
        assert on_cuda(program, "--batch=1", *options.split(), seed=seed).stdout == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (None, "no NVIDIA driver"),
        ({"devices": 0}, "finds no GPU"),
        ({"version": 11040}, "too old: it supports CUDA 11.4"),
        ({"fail_function": "cuModuleLoadData", "fail_result": UNSUPPORTED_PTX}, "too old"),
        ({"fail_function": "cuModuleLoadData", "fail_result": NO_BINARY}, "no kernel image"),
        ({"fail_function": "cuDevicePrimaryCtxRetain", "fail_result": OUT_OF_MEMORY}, "memory"),
        ({"fail_function": "cuCtxPushCurrent"}, "cuCtxPushCurrent"),
    ],
)
def test_an_unusable_gpu_is_named_and_only_auto_falls_back(program, expected, settings, cause):
    (program.folder / "libcuda.so.1").touch()  # hides a real driver
    env = driver(**settings) if settings else {"LD_LIBRARY_PATH": program.folder}
    (program.folder / "out.csv").write_text("earlier")
    refused = program.run("in.tif", "--backend=cuda", "-o", "out.csv", status=1, env=env)
    assert cause in refused.stderr
    assert program.read_bytes("out.csv") == b"earlier"

    fallen_back = program.run("in.tif", "--backend=auto", "--gpu-threshold=0", env=env)
    assert fallen_back.stdout == expected
    assert "cpu" in fallen_back.stderr and cause in fallen_back.stderr


def test_devices_are_chosen_by_number(program, expected):
    assert on_cuda(program, "--device=1", devices=2).stdout == expected
    assert "--device 2" in on_cuda(program, "--device=2", devices=2, status=None).stderr


@pytest.mark.parametrize("kind", ["device_bytes", "pinned_bytes"])
@pytest.mark.parametrize("options", ["--threads=1", "--threads=4", "--threads=4 --batch=1"])
def test_memory_for_a_few_frames_is_enough(program, kind, options):
    frames = program.line_stack(FRAMES, 16 * HEIGHT, WIDTH)[0]
    expected = program.run(program.write_tiff(frames)).stdout
    assert on_cuda(program, *options.split(), **{kind: 4 * frames[0].nbytes}).stdout == expected


@pytest.mark.parametrize("threads", [1, 4])
def test_a_larger_frame_gets_the_pinned_memory_of_the_whole_ring(program, expected, threads):
    large = program.line_stack(2, 8 * HEIGHT, WIDTH)[0]
    program.write_tiff(large, "large.tif")
    done = on_cuda(program, "large.tif", "--batch=1", f"--threads={threads}", pinned_bytes=9 * FRAME_BYTES)
    assert done.stdout == program.run("in.tif", "large.tif").stdout


def test_too_little_memory_for_one_frame_is_named(program, expected):
    assert "GPU is out of memory" in on_cuda(program, status=1, device_bytes=FRAME_BYTES).stderr


@pytest.mark.parametrize("settings", [{"pinned_bytes": FRAME_BYTES}, {"machine": "wsl"}])
def test_memory_that_cannot_be_pinned_stays_pageable(program, expected, settings):
    done = on_cuda(program, **settings)
    assert done.stdout == expected and "did not pin" in done.stderr
    assert "did not pin" not in on_cuda(program, "--memory=pageable", **settings).stderr


@pytest.mark.native
def test_bench_and_doctor_report_under_wsl(program):
    words, wsl = ["--backend=cuda", "--size=64x8", "--seconds=0.1"], driver(machine="wsl", pinned_bytes=0)
    assert "did not pin" in program.run("bench", *words, "-o", "wsl.json", env=wsl).stderr
    assert json.loads(program.read_bytes("wsl.json"))["execution"]["memory"] == "pageable"
    assert "pageable" in program.run("doctor", *words, env=wsl).stdout


@pytest.mark.parametrize("patch", ["3", "3,1,5"])
def test_non_local_means_in_pieces_gives_the_same_bits(program, patch):
    program.write_tiff(program.line_stack(5, 20, 70)[0])
    words = "denoise", "in.tif", "--filter=nlm", f"--patch={patch}", "--search=7,7,5", "--dtype=float32"
    program.run(*words, "-o", "cpu.tif")
    words = *words, "--backend=cuda", "-o", "gpu.tif"
    program.run(*words, env=driver(machine="gtx1080ti"))
    assert program.read_bytes("gpu.tif") == program.read_bytes("cpu.tif")
    reset = driver(machine="gtx1080ti", fail_function="cuLaunchKernelEx", fail_call=6, fail_result=702)
    assert (
        "reset the GPU" in program.run(*words, status=1, env=reset).stderr
    )  # in one piece, it has 2 launches


@pytest.mark.posix
@pytest.mark.parametrize(("name", "version"), [("12", 12000), ("11", 12000), ("11", 11400)])
def test_pascal_needs_the_cufft_of_cuda_12(program, expected, name, version):
    (program.folder / "libcuda.so.1").symlink_to(STAND_IN)
    (program.folder / f"libcufft.so.{name}").symlink_to(STAND_IN.with_name("libcufft.so.12"))
    env = driver(machine="gtx1080ti", cufft_version=version) | {
        "LD_LIBRARY_PATH": program.folder,
        "CUDA_HOME": "none",
    }
    said = program.run("in.tif", "--backend=auto", "--filter=fft", "--frames=0:1", env=env).stderr
    assert ("back end  cuda" if version < 12000 else "12 or older") in said


def test_an_error_in_mid_run_keeps_what_is_done_and_says_how_to_go_on(program, expected):
    (program.folder / "out.csv").write_text("earlier")
    fault = {"fail_function": "cuLaunchKernelEx", "fail_call": FRAMES + 4, "fail_result": LAUNCH_FAILED}
    done = on_cuda(program, "-o", "out.csv", "--batch=1", "--threads=1", "--streams=1", status=1, **fault)
    assert "CUDA_ERROR_LAUNCH_FAILED" in done.stderr
    assert program.read_bytes("out.csv") == b"earlier"
    assert "out.partial.csv" in done.stderr
    kept = program.read_bytes("out.partial.csv").decode()
    assert kept.count("\n") > HEIGHT and expected.startswith(kept)

    assert "--resume" in done.stderr
    assert "resumed" in on_cuda(program, "-o", "out.csv", "--resume").stderr
    assert program.read_bytes("out.csv").decode() == expected


@pytest.mark.parametrize("result", [UNKNOWN, LAUNCH_FAILED, OUT_OF_MEMORY])
def test_any_call_may_fail(program, expected, result):
    """The run is right, or it says why not and has given only right results. It never leaks or hangs."""
    options = ["--frames=0:3", "--batch=1", "--threads=1", "--sync=block", "--report=report.json"]
    whole = on_cuda(program, *options).stdout
    assert expected.startswith(whole)
    statuses = set()
    for call in itertools.count(1, 1 if IS_NATIVE else 13):
        done = on_cuda(program, *options, status=None, fail_call=call, fail_result=result)
        if "stand-in driver: failing" not in done.stderr:
            break
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert done.stdout == whole, done.stderr
        else:
            assert done.returncode == 1 and whole.startswith(done.stdout), done.stderr
            assert "CUDA_ERROR" in done.stderr or "memory" in done.stderr
    assert 1 in statuses and call > 50


CALLS_AFTER_A_FAILURE = """
import ctypes, sys
import numpy as np
ctypes.CDLL(sys.argv[1])
import pipeline
frames = np.load("frames.npy")
nlm = {"filter": "nlm", "search": 3, "patch": 3}
for call, options in ("measure", {"axis": "columns"}), ("measure", {"follow": "on"}), ("denoise", nlm):
    expected = getattr(pipeline, call)(frames, backend="cpu", **options)
    try:
        gpu = pipeline.Pipeline(backend="cuda", batch=2, **options)
    except pipeline.DeviceError as error:
        print(error)
        continue
    with gpu:
        try:
            getattr(gpu, call)(frames)
        except pipeline.DeviceError as error:
            print(error)
        assert getattr(gpu, call)(frames).tobytes() == expected.tobytes()
"""


@pytest.mark.native
def test_the_library_goes_on_after_any_kernel_fails_to_load(program):
    """The next call is right, and the driver finds that all pinned memory is given back properly."""
    np.save(program.folder / "frames.npy", program.line_stack(5, 16, 32)[0])
    words = [sys.executable, "-B", "-c", CALLS_AFTER_A_FAILURE, PROGRAM.parents[1] / "lib/libpipeline.so"]
    for call in itertools.count(1):
        settings = driver(fail_function="cuModuleGetFunction", fail_call=call, seed=call)
        env = {name: str(value) for name, value in (settings | {"PYTHONPATH": ROOT / "python"}).items()}
        done = subprocess.run(words, cwd=program.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        if "stand-in driver: failing" not in done.stderr:
            break
        assert done.stdout.count("cuModuleGetFunction") == 1
    assert call > 8
