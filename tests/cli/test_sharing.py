"""The CPU and several stand-in GPUs in one run. Every split must give the CPU's bytes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import IS_NATIVE, PROGRAM, ROOT
from test_cuda_faults import LAUNCH_FAILED, OUT_OF_MEMORY, STAND_IN, UNKNOWN, driver

FRAMES, HEIGHT, WIDTH = 48, 4, 64
AT_ONCE = ("--backend=auto", "--gpu-threshold=0", "--batch=1")
AN_HOUR_MS = 3_600_000

pytestmark = [pytest.mark.cpu, pytest.mark.skipif(not STAND_IN.exists(), reason="no stand-in driver")]


@pytest.fixture
def expected(program):
    """Writes in.tif, and gives the CPU's results as CSV."""
    return program.run(program.write_tiff(program.line_stack(FRAMES, HEIGHT, WIDTH)[0])).stdout


def run_shared(program, *arguments, stdin=b"", **settings):
    """The finished process, and each back end's frames."""
    done = program.run(*arguments, "--report=report.json", stdin=stdin, env=driver(**settings))
    return done, [share["frames"] for share in json.loads(program.read_bytes("report.json"))["shares"]]


def test_a_short_job_never_starts_cuda(program, expected):
    env = driver(fail_function="cuInit", devices=2)
    done = program.run("in.tif", "--backend=auto", "--device=all", "--gpu-threshold=1000", env=env)
    assert done.stdout == expected
    assert "too little work" in done.stderr and "cuInit" not in done.stderr


def test_a_job_that_ends_first_does_not_wait_for_cuda(program, expected):
    env = driver(start_ms=AN_HOUR_MS)
    done = program.run(*["in.tif"] * 200, "--backend=auto", "--gpu-threshold=1e-9", env=env, timeout=120)
    assert done.stdout.count("\n") == 1 + 200 * FRAMES * HEIGHT
    assert "before CUDA had started" in done.stderr


@pytest.mark.posix
def test_a_gpu_joins_a_pipe_in_mid_run(program):
    frames = program.line_stack(8, HEIGHT, WIDTH)[0].tobytes()
    words = ["-", f"--raw={WIDTH}x{HEIGHT}", "--batch=1", "-o", "out.npy"]
    # The driver says when the first kernel is launched, by failing it.
    env = driver(fail_function="cuLaunchKernelEx")
    sent = 0
    auto = [*words, "--backend=auto", "--gpu-threshold=1e-9"]
    with (program.folder / "log").open("wb") as log, program.start(*auto, env=env, stderr=log) as process:
        while b"failing" not in program.read_bytes("log") and sent < 20_000:
            process.stdin.write(frames)
            process.stdin.flush()
            sent += 1
        process.communicate()
    assert process.returncode == 0 and b"GPU 0 failed" in program.read_bytes("log")
    shared = program.read_bytes("out.npy")
    program.run(*words, stdin=frames * sent)
    assert shared == program.read_bytes("out.npy")


@pytest.mark.parametrize("options", ["--threads=1", "--threads=4 --sync=block", "--threads=3 --staged"])
def test_any_split_gives_the_same_results(program, expected, options):
    for seed in range(3 if IS_NATIVE else 1):
        done, frames = run_shared(
            program, "in.tif", *AT_ONCE, "--device=all", *options.split(), devices=3, seed=seed
        )
        assert done.stdout == expected
        assert len(frames) == 4 and sum(frames) == FRAMES and frames[1] > 0


def test_a_slow_gpu_gets_little(program, expected):
    words = ["in.tif", "in.tif", "--backend=cuda", "--device=2,0", "--batch=1", "--threads=2", "--sync=spin"]
    done, (slow, fast) = run_shared(program, *words, devices=3, slow_device=2)
    assert done.stdout == program.run("in.tif", "in.tif").stdout
    assert 0 < slow < fast


def test_every_output_says_who_did_how_much(program, expected):
    words = ["in.tif", *AT_ONCE, "--device=1,0", "--profile", "--trace=trace.json"]
    done, frames = run_shared(program, *words, devices=2)
    assert f"device 1: {frames[1]} frame" in done.stderr and f"device 0: {frames[2]} frame" in done.stderr
    table = done.stderr.split("Who did how much")[1].splitlines()
    assert table[2].split()[:3] == ["GPU", "1", str(frames[1])]
    assert "What ran" in done.stderr
    names = {
        event["args"].get("name") for event in json.loads(program.read_bytes("trace.json"))["traceEvents"]
    }
    assert {"stream 0", "GPU #2, stream 0"} <= names


@pytest.mark.parametrize("result", [UNKNOWN, LAUNCH_FAILED, OUT_OF_MEMORY])
def test_a_gpu_that_fails_at_any_call_loses_nothing(program, expected, result):
    warnings = 0
    for call in range(1 + result % 3, 150, 3 if IS_NATIVE else 37):
        env = driver(fail_call=call, fail_result=result, seed=call)
        done = program.run("in.tif", *AT_ONCE, "--threads=3", "--quiet", env=env)
        assert done.stdout == expected, call
        warnings += "GPU 0 failed" in done.stderr
    assert warnings > 0 or result == OUT_OF_MEMORY


def test_the_other_gpus_go_on_but_cuda_never_falls_back(program, expected):
    settings = {
        "devices": 2,
        "fail_device": 0,
        "fail_function": "cuLaunchKernelEx",
        "fail_result": LAUNCH_FAILED,
    }
    done, frames = run_shared(program, "in.tif", *AT_ONCE, "--device=all", **settings)
    assert done.stdout == expected and "GPU 0 failed" in done.stderr
    assert frames[1] == 0 and frames[2] > 0
    program.run("in.tif", "--backend=cuda", "--device=all", status=1, env=driver(**settings))


def test_a_missing_gpu_in_a_list_is_named(program, expected):
    done, frames = run_shared(program, "in.tif", *AT_ONCE, "--device=5,0")
    assert done.stdout == expected and len(frames) == 2 and "--device 5" in done.stderr
    assert (
        "--device 5" in program.run("in.tif", "--backend=cuda", "--device=0,5", status=1, env=driver()).stderr
    )


@pytest.mark.parametrize("devices", ["0,0", "0,-1", "0,", "all,1", "", ",".join(map(str, range(17)))])
def test_bad_lists_are_refused(program, devices):
    assert "--device" in program.run("in.tif", f"--device={devices}", status=2).stderr


@pytest.mark.native
@pytest.mark.parametrize("failing", [None, "cuMemcpyHtoDAsync", "cuEventQuery"])
def test_frames_that_go_up_in_pieces(program, failing):
    """Each frame is two pieces, and the third piece is used again."""
    program.write_tiff(program.line_stack(2, 9, 32000)[0].astype(np.float32))
    # Eight questions are about the pieces, so that the GPU fails when its batch is in flight.
    failure = {"fail_function": failing, "fail_call": 3 if "Memcpy" in failing else 8} if failing else {}
    words = ["in.tif", "--backend=auto", "--gpu-threshold=0", "--threads=1"]
    done, frames = run_shared(program, *words, fail_result=LAUNCH_FAILED, **failure)
    assert done.stdout == program.run("in.tif").stdout
    assert frames == ([2, 0] if failing else [0, 2])


@pytest.mark.parametrize("filtering", [["--blur=2"], ["--filter=nlm", "--search=3", "--patch=3"]])
@pytest.mark.parametrize("failure", [{}, {"fail_function": "cuEventQuery", "fail_result": LAUNCH_FAILED}])
def test_denoising_is_shared(program, filtering, failure):
    words = ["denoise", program.write_tiff(program.line_stack(12, 8, 32)[0]), *filtering, "--dtype=float32"]
    program.run(*words, "-o", "cpu.tif")
    _, frames = run_shared(program, *words, *AT_ONCE, "--threads=3", "-o", "shared.tif", **failure)
    assert np.array_equal(program.read_tiff("cpu.tif"), program.read_tiff("shared.tif"))
    assert sum(frames) == 12 and (frames[1] == 0) == bool(failure)


def test_a_long_first_batch_of_non_local_means_waits_for_cuda(program):
    words = ["denoise", program.write_tiff(program.line_stack(4, 8, 32)[0]), "--filter=nlm", "--search=3"]
    for threshold, frames in ("1e-6", [0, 4]), ("1000", [4]):
        shared = [*words, "-o", "out.tif", "--backend=auto", "--threads=2", f"--gpu-threshold={threshold}"]
        assert run_shared(program, *shared)[1] == frames


def test_the_fft_stays_on_one_back_end(program, expected):
    words = ["in.tif", "--backend=auto", "--device=all", "--filter=fft", "--frames=0:4", "--batch=1"]
    assert run_shared(program, *words, devices=2)[1] == [4]


def test_bench_measures_one_back_end_and_then_the_whole_machine(program):
    words = ["bench", "--size=64x4", "--seconds=0.2", "-o", "bench.json"]
    program.run(*words, "--backend=auto", "--cases=latency,machine", env=driver())
    report = json.loads(program.read_bytes("bench.json"))
    assert report["backend"] == "cuda"
    for case in report["machine"].values():
        assert case["us_per_frame"] > 0 and [share["backend"] for share in case["shares"]] == ["cpu", "cuda"]
    assert "one back end" in program.run(*words, "--cases=machine", status=2).stderr


def run_script(program, script, settings, *arguments):
    words = [sys.executable, "-B", "-c", script, PROGRAM.parents[1] / "lib/libpipeline.so", *arguments]
    environment = {k: str(v) for k, v in settings.items()} | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run(words, cwd=program.folder, env=environment, check=True)


ARRAYS = """
import ctypes, sys, warnings
import numpy as np
ctypes.CDLL(sys.argv[1])
import pipeline
frames, fails = np.load("frames.npy"), sys.argv[2] == "fails"
nlm = {"filter": "nlm", "search": 3, "patch": 3}
jobs = ("measure", {}, 1), ("measure", nlm, 100), ("denoise", {}, 2), ("denoise", nlm, 4)
for call, options, batch in jobs:
    expected = getattr(pipeline, call)(frames, backend="cpu", **options)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        with pipeline.Pipeline(device="all", batch=batch, threads=3, gpu_threshold=1000, **options) as shared:
            assert getattr(shared, call)(frames).tobytes() == expected.tobytes()
            assert [share.backend for share in shared.shares()] == ["cpu"]
            assert shared.backend == "cuda"
            assert getattr(shared, call)(frames).tobytes() == expected.tobytes()
            cpu, *gpus = (share.frames for share in shared.shares())
    assert cpu + sum(gpus) == 2 * len(frames) and len(gpus) == 2, (cpu, gpus)
    assert (gpus[0] == 0) == fails == bool(warned), (call, gpus, warned)
"""


@pytest.mark.native
@pytest.mark.parametrize("outcome", ["works", "fails"])
def test_arrays_are_shared(program, outcome):
    np.save(program.folder / "frames.npy", program.line_stack(16, 8, 32)[0])
    failure = {"fail_function": "cuEventQuery", "fail_device": 0} if outcome == "fails" else {}
    run_script(program, ARRAYS, driver(devices=2, seed=1, **failure), outcome)


TALL_ARRAYS = """
import ctypes, sys
import numpy as np
ctypes.CDLL(sys.argv[1])
import pipeline
frames = np.load("frames.npy")
for options in {}, {"scene": "stripe"}, {"weights": "photon", "columns": "flux"}:
    expected = pipeline.measure(frames, backend="cpu", threads=1, **options)
    with pipeline.Pipeline(batch=1, threads=6, gpu_threshold=0, **options) as shared:
        assert shared.measure(frames).tobytes() == expected.tobytes()
        assert sum(share.frames for share in shared.shares()) == len(frames)
"""


@pytest.mark.native
def test_idle_threads_help_with_the_last_frames_of_an_array(program):
    """Two threads feed the GPU, and only one of the others finds a frame."""
    np.save(program.folder / "frames.npy", program.line_stack(3, 600, 1024)[0])
    run_script(program, TALL_ARRAYS, driver())


PINNED_PUSHES = """
import ctypes, sys, warnings
import numpy as np
ctypes.CDLL(sys.argv[1])
import pipeline
warnings.simplefilter("ignore")
frames = np.load("frames.npy")
expected = pipeline.measure(frames, backend="cpu")
with pipeline.Pipeline(batch=1, threads=3, gpu_threshold=0) as shared:
    pinned = shared.empty(frames.shape, frames.dtype)
    pinned[:] = frames
    for pushed in pinned, pinned, frames, pinned:
        shared.push(pushed)
    for _ in range(4):
        assert shared.receive().tobytes() == expected.tobytes()
    assert sum(share.frames for share in shared.shares()) == 4 * len(frames)
"""


@pytest.mark.native
@pytest.mark.parametrize("function", ["cuMemcpyHtoDAsync", "cuEventRecord", "cuEventQuery"])
def test_a_gpu_that_fails_among_several_pushes_loses_nothing(program, function):
    np.save(program.folder / "frames.npy", program.line_stack(6, 8, 32)[0])
    for call in 1, 4, 7:
        failure = {"fail_function": function, "fail_call": call, "fail_result": LAUNCH_FAILED}
        run_script(program, PINNED_PUSHES, driver(seed=call, **failure))
