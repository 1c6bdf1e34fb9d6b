"""The layer check of .ci/lint, on tiny made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu

CHECKER = Path(__file__).parents[2] / ".ci/layers.py"


def problems(root, *includes):
    """Checks a tree made of includes such as "a/b.c c/d.h" or "a/b.c <e.h>"."""
    files = {}
    for source, target in map(str.split, includes):
        is_outside = target.startswith("<")
        files.setdefault(source, []).append(f"#include {target}" if is_outside else f'#include "{target}"')
        if not is_outside and not target.startswith("."):
            files.setdefault(target, [])
    for name, lines in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("\n".join(["// #include <windows.h>", *lines, ""]))
    done = subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
    return done.stdout.splitlines()


def test_includes_that_follow_the_layers_pass(tmp_path):
    assert not problems(
        tmp_path,
        "app/main.c platform/gpu/a.h",
        "pipeline/api/a.c pipeline/pipeline.h",
        "io/feed/a.c io/formats/new/a.h",
        "io/formats/tiff/a.c <tiffio.h>",
        "io/write/a.c kernels/record.h",
        "kernels/team.h kernels/cuda/team.cuh",
        "kernels/cpu/simd/a.c platform/cpu.h",
        "kernels/wide/avx2.h <immintrin.h>",
        "platform/file_posix.c <sys/stat.h>",
        "tests/unit/a.c <unistd.h>",
    )


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("io/a.c", "pipeline/from_files/a.h", "pipeline is not below io"),
        ("io/a.c", "kernels/image.h", "kernels is not below io"),
        ("kernels/a.h", "platform/file.h", "may include only platform/cpu.h"),
        ("kernels/cuda/a.cu", "kernels/cpu/a.h", "kernels/cpu is not below kernels/cuda"),
        ("pipeline/plan/a.c", "pipeline/from_files/a.h", "pipeline/from_files is not below pipeline/plan"),
        ("pipeline/output/a.c", "pipeline/profile/a.h", "pipeline/profile is not below pipeline/output"),
        ("io/write/a.c", "io/decode/a.h", "io/decode is not below io/write"),
        ("io/formats/new/a.c", "io/formats/tiff/a.h", "io/formats/tiff is not below io/formats/new"),
        ("app/command.h", "app/cli/a.h", "app/cli is not below app/command.h"),
        ("app/main.c", "tests/unit/a.h", "that file is in no layer"),
        ("io/feed/a.c", "<tiff.h>", "libtiff's header belongs only in"),
        ("app/main.c", "<sys/stat.h>", "an OS header belongs only in platform"),
        ("kernels/fit/a.h", "<arm_neon.h>", "an intrinsics header belongs only in"),
    ],
)
def test_a_wrong_include_is_named_with_its_line(tmp_path, source, target, reason):
    [problem] = problems(tmp_path, f"{source} {target}")
    assert problem.startswith(f"{source}:2: includes {target.strip('<>')}, but") and reason in problem


def test_a_relative_include_is_followed(tmp_path):
    [problem] = problems(tmp_path, "io/files/a.c ../feed/b.h", "io/feed/b.h <stdio.h>")
    assert "io/feed is not below io/files" in problem


@pytest.mark.parametrize("file", ["extra/a.c", "io/extra/a.c", "io/feed/extra/a.h", "pipeline/a.c", "a.c"])
def test_a_file_in_no_layer_fails(tmp_path, file):
    [problem] = problems(tmp_path, f"{file} <stdio.h>")
    assert problem.startswith(f"{file}:1: this file is in no layer")


def test_a_cycle_between_modules_is_spelt_out(tmp_path):
    assert problems(
        tmp_path,
        "platform/a_posix.c platform/a.h",
        "platform/a_posix.c platform/b.h",
        "platform/b.c platform/c.h",
        "platform/c_windows.c platform/a.h",
    ) == [
        "platform/c_windows.c:2: includes platform/a.h, but that closes a cycle: "
        "platform/a_posix.c:3 includes platform/b.h; platform/b.c:2 includes platform/c.h"
    ]
