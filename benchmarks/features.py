"""What each feature costs on one core, beside its ceiling, as Markdown.

pip install '.[calibrate]' && python3 benchmarks/features.py build/bin/pipeline [--only WORD]

A figure is the least CPU time of a few runs, with child processes. Only the live camera has wall times.
"""

from __future__ import annotations

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from lab import HERE, run
from PIL import Image
from presentation import duration, table
from reading import write_stack
from reading_formats import read_bytes, room
from stripe_scenes import DRAWN_SHAPE, draw
from workload import Array, cpu_clock, keep_to_one_core, seconds_of

import pipeline

Work = Callable[[], object]
Options = dict[str, Any]

EXECUTION: Options = {"backend": "cpu", "threads": 1, "quiet": True}
STRIPE: Options = {"scene": "stripe", "laser": "blue"}
ROOM_SEED = 24  # a blue stripe in a lit room
COLUMNS = "flux,fwhm,skew,reason,sigma_err,amplitude_err,flux_err"
TRACES, SHARDS = 8, 4
FFMPEG = ["ffmpeg", "-v", "error", "-nostdin"]
CODECS = {"h264.mp4": "libx264 -preset veryfast -crf 18", "mjpeg.avi": "mjpeg -q:v 2"}
LIVE_FRAMES, PERIOD_S = 200, 0.01

FIND_CORNERS = """import cv2, pathlib
for path in pathlib.Path("boards").iterdir():
    assert cv2.findChessboardCorners(cv2.imread(str(path))[..., 0].copy(), (8, 6))[0]"""


class Size(NamedTuple):
    frames: int
    height: int
    width: int


SMALL, LARGE = Size(1, *DRAWN_SHAPE), Size(64, 960, 1280)


class Feature(NamedTuple):
    name: str
    command: Work | None
    call: Work | None  # of the Python package, and so of the C library
    ceiling_name: str
    ceiling: Work
    has_small: bool = True


def room_frames(size: Size) -> Iterator[Array]:
    """The room moves sideways, and each frame has other noise."""
    scene = np.asarray(Image.fromarray(draw(ROOM_SEED)[1].frame).resize((size.width, size.height)))
    noise = np.random.default_rng(1).normal(0, 2, (size.height + size.frames, size.width, 3)).astype("i2")
    for i in range(size.frames):
        yield (np.roll(scene, i, 1) + noise[i : i + size.height]).clip(0, 255).astype("u1")


def write_inputs(size: Size) -> None:
    rng, (frames, height, width) = np.random.default_rng(1), size
    write_stack(Path("line.tif"), *size)
    pitch = width / TRACES
    lines = rng.poisson(
        100 + 3000 * np.exp(-0.5 * ((np.arange(width) % pitch - pitch / 2) / 3) ** 2), size[1:]
    )
    tifffile.imwrite("traces.tif", np.broadcast_to(lines.astype("u2"), size), photometric="minisblack")
    # The focus stack has a sixteenth of the pixels, since each of them takes a fit.
    focus = 100 + 3000 * np.exp(-0.5 * ((np.arange(frames) - frames / 2) / 3) ** 2)
    np.save("focus.npy", rng.poisson(focus[:, None, None], (frames, height // 4, width // 4)).astype("u2"))
    np.save("focus_rows.npy", np.load("focus.npy").transpose(1, 2, 0).copy())
    rig = {
        "camera_matrix": [[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]],
        "distortion": [-0.21, 0.08, 0.001, -0.0007],
        "plane": [1, 0, 0.5, -215],
        "turn": {"axis": [0, 1, 0], "point": [0, 0, 430], "degrees": 1},
    }
    Path("rig.json").write_text(json.dumps(rig))
    Path("jpeg").mkdir()
    Path("jpeg_across").mkdir()
    for i, frame in enumerate(room_frames(size)):
        Image.fromarray(frame).save(f"jpeg/{i}.jpg", quality=90)
        Image.fromarray(frame.swapaxes(0, 1)).save(f"jpeg_across/{i}.jpg", quality=90)
    for name, codec in CODECS.items():
        run(*FFMPEG, "-i", "jpeg/%d.jpg", "-c:v", *codec.split(), name)


def flags(options: Options) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]


def measuring(program: Path, source: str, **given: Any) -> tuple[Work, Work]:
    options = {"output": "out.npy", **EXECUTION, **given}
    return partial(run, program, source, *flags(options)), partial(pipeline.measure, source, **options)


def denoising(program: Path, **given: Any) -> tuple[Work, Work]:
    options = {"output": "out.tif", "backend": "cpu", "threads": 1, **given}
    command = partial(run, program, "denoise", "line.tif", "--quiet", *flags(options))
    return command, partial(pipeline.denoise, "line.tif", **options)


def write_plainly(size: int) -> None:
    piece = room(1 << 20)
    with Path("out.bin").open("wb", buffering=0) as file:
        for done in range(0, size, piece.size):
            file.write(piece[: size - done])


def one_after_another(works: list[Any]) -> None:
    for work in works:
        work()


def outputs(program: Path, size: Size) -> Iterator[Feature]:
    measure = partial(measuring, program, "line.tif")
    plain, stack = measure()[0], tifffile.imread("line.tif")
    text = run(program, "line.tif", *flags(EXECUTION)).encode()

    def read() -> None:
        for frame in range(size.frames):
            read_bytes(Path("line.tif"), stack[0].nbytes, frame)

    yield Feature("an array", None, partial(pipeline.measure, stack, **EXECUTION), "its maximum", stack.max)
    yield Feature("TIFF to `.npy`", *measure(), "`pread`", read)
    additions: dict[str, Options] = {
        "CSV": {"output": "out.csv"},
        "`--columns`, seven": {"columns": COLUMNS},
        "`--columns optimal`": {"columns": "optimal"},
        "`--calibration`": {"calibration": "rig.json"},
        "`--calibration` to PLY": {"calibration": "rig.json", "output": "out.ply"},
        "`--preview`": {"preview": "out.png"},
        "`--map` as TIFF": {"map": "out.tif"},
        "`--map` as PNG": {"map": "out.png"},
        "`--background 20`": {"background": 20},
        "`--filter fft --blur 8`": {"filter": "fft", "blur": 8},
    }
    for name, options in additions.items():
        yield Feature(name, *measure(**options), "`.npy`", plain)
    for name, works, ceiling_name, parts in [
        (
            "`.csv.gz`",
            measure(output="out.csv.gz"),
            "`.npy` and zlib",
            [plain, partial(zlib.compress, text, 1)],
        ),
        (
            "`--save denoised`",
            measure(save="denoised=out.tif"),
            "`.npy` and `write`",
            [plain, partial(write_plainly, 2 * stack.nbytes)],
        ),
        (
            "`denoise`",
            denoising(program),
            "`pread` and `write`",
            [read, partial(write_plainly, stack.nbytes)],
        ),
    ]:
        yield Feature(name, *works, ceiling_name, partial(one_after_another, parts))
    first = {"frames": "0:1"}
    nlm, gauss = denoising(program, filter="nlm", **first), denoising(program, **first)[0]
    yield Feature("`denoise --filter nlm`, first frame", *nlm, "the Gaussian", gauss)


def fits(program: Path) -> Iterator[Feature]:
    measure = partial(measuring, program)
    name, peaks = f"`--traces {TRACES}`", measure("traces.tif", peaks=TRACES)[0]
    yield Feature(name, *measure("traces.tif", traces=TRACES), f"`--peaks {TRACES}`", peaks)
    rows = measure("focus_rows.npy", blur="1,0")[0]
    yield Feature("`--axis frames`", *measure("focus.npy", axis="frames"), "the same as rows", rows, False)


def decoders(program: Path, size: Size) -> Iterator[Feature]:
    def decode(folder: str, height: int, width: int) -> None:
        for path in Path(folder).iterdir():
            imagecodecs.jpeg8_decode(path.read_bytes(), out=room(height, width, 3))

    def both_ways(name: str, source: str, decoder_name: str, decoder: Work) -> Iterator[Feature]:
        yield Feature(name, *measuring(program, source), decoder_name, decoder)
        yield Feature(f"{name}, `--laser`", *measuring(program, source, **STRIPE), decoder_name, decoder)

    yield from both_ways("JPEG files", "jpeg", "libjpeg-turbo", partial(decode, "jpeg", *size[1:]))
    yield Feature(
        "JPEG files, `--laser --axis columns`",
        *measuring(program, "jpeg_across", axis="columns", **STRIPE),
        "libjpeg-turbo",
        partial(decode, "jpeg_across", size.width, size.height),
    )
    for name, path in zip(("H.264", "Motion JPEG"), CODECS):
        yield from both_ways(
            name, path, "`ffmpeg -f null`", partial(run, *FFMPEG, "-i", path, "-f", "null", "-")
        )


def commands(program: Path) -> Iterator[Feature]:
    for suffix in "npy", "csv":
        parts = [f"part{shard}.{suffix}" for shard in range(SHARDS)]
        for shard, part in enumerate(parts):
            measuring(program, "traces.tif", peaks=TRACES, shard=f"{shard}/{SHARDS}", output=part)[0]()
        merge = partial(run, program, "merge", *parts, "-o", f"out.{suffix}")
        copy = partial(run, "sh", "-c", f"cat {' '.join(parts)} > out.bin")
        yield Feature(f"`merge` of `.{suffix}`", merge, None, "`cat`", copy)
    for name, blur in ("a.json", 1), ("b.json", 8):
        measuring(program, "line.tif", blur=blur, report=name)[0]()
    compare = partial(run, program, "compare", "a.json", "b.json")
    yield Feature("`compare`", compare, None, "start-up", partial(run, program, "--version"))


def calibration() -> Iterator[Feature]:
    sample, rng = runpy.run_path(str(HERE.parent / "examples/scanner_sample.py")), np.random.default_rng(1)
    for i, pose in enumerate(sample["board_poses"](12)):
        sample["save"](Path(f"boards/{i}.png"), sample["expose"](*sample["board_light"](*pose), rng))
    words = "-m pipeline.calibrate boards --chessboard=8x6 --spacing=20 --laser=red -o out.json"
    yield Feature(
        "`pipeline.calibrate`, 12 boards",
        partial(run, sys.executable, *words.split()),
        None,
        "OpenCV finding the corners",
        partial(run, sys.executable, "-c", FIND_CORNERS),
        False,
    )


def features(program: Path, size: Size) -> Iterator[Feature]:
    write_inputs(size)
    yield Feature("start-up", partial(run, program, "--version"), None, "`true`", partial(run, "true"))
    yield from outputs(program, size)
    yield from fits(program)
    yield from decoders(program, size)
    yield from commands(program)
    if size == LARGE:
        yield from calibration()


def cpu_seconds(work: Work) -> float:
    """Removing an earlier run's outputs does not count."""
    for path in Path().glob("out.*"):
        path.unlink()
    return seconds_of(work, cpu_clock)


def least_seconds(works: list[Work | None], repeats: int) -> list[float]:
    """Gives 0 for a missing work. The works take turns, so that a slow spell meets all of them."""
    rounds = [[cpu_seconds(work) if work else 0 for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds)]


def feature_table(program: Path, folder: Path, only: str, repeats: int) -> list[str]:
    def chosen(size: Size) -> Iterator[Feature]:
        (folder / str(size.frames)).mkdir()
        os.chdir(folder / str(size.frames))
        return (each for each in features(program, size) if only in each.name)

    small = {
        each.name: least_seconds([each.command, each.call], repeats)
        for each in chosen(SMALL)
        if each.has_small
    }
    rows = []
    for feature in chosen(LARGE):
        command, call, ceiling = least_seconds([feature.command, feature.call, feature.ceiling], repeats)
        times = [*small.get(feature.name, [0, 0]), command, call]
        beside = [f"{feature.ceiling_name}: {duration(ceiling)}", f"{(command or call) / ceiling:.1f}"]
        rows.append([feature.name, *(duration(each) if each else "" for each in times), *beside])
    return table(
        ["feature", "one frame", "in Python", "stack", "in Python", "the stack's ceiling", "ratio"], rows
    )


def delays(program: Path, frames: list[Array], options: Options) -> Array:
    """The seconds from each frame's first byte to its last record."""
    height, width = frames[0].shape[:2]
    header = f"P{6 if frames[0].ndim == 3 else 5} {width} {height} 255\n".encode()
    messages, seconds, lines = [header + frame.tobytes() for frame in frames], [], -1
    command = [str(program), "-", *flags(EXECUTION | options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for frame in range(LIVE_FRAMES):
            start = time.perf_counter()
            process.stdin.write(messages[frame % len(messages)])
            process.stdin.flush()
            while lines < (frame + 1) * height:
                text = os.read(process.stdout.fileno(), 1 << 20)
                assert text, "the program ended early"
                lines += text.count(b"\n")
            seconds.append(time.perf_counter() - start)
            time.sleep(max(0, PERIOD_S - seconds[-1]))
    return np.array(seconds[1:])  # the first frame waits for the program's start


def live_table(program: Path, only: str) -> list[str]:
    rows = []
    for size in (SMALL, LARGE) if only in "live" else ():
        colour = list(room_frames(size._replace(frames=8)))
        for name, frames, options in [
            ("gray", [frame[..., 2] for frame in colour], {"scene": "stripe"}),
            ("colour with `--laser`", colour, STRIPE),
        ]:
            seconds = delays(program, frames, options)
            times = map(duration, np.percentile(seconds, [50, 99]))
            rows.append([f"{size.width}×{size.height}, {name}", *times, f"{np.mean(seconds > PERIOD_S):.0%}"])
    return table(["live camera", "median delay", "99th percentile", "frames over 10 ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", default="", help="take the features that have this word, or live")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    program = args.program.resolve()
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as folder:
        print("\n".join(feature_table(program, Path(folder), args.only, args.repeats)), flush=True)
        print("\n".join(live_table(program, args.only)))


if __name__ == "__main__":
    main()
