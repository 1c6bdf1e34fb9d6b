"""Names, wildcards and standard streams behave alike on every OS."""

import os

import numpy as np
import pytest

pytestmark = pytest.mark.cpu


def test_names_beyond_ascii(program):
    frames, _ = program.line_stack()
    source = program.write_tiff(frames, "mesure é/线 🔬.tif")
    program.run(source, "-o", "mesure é/résultat.csv")
    assert set(program.read_csv("mesure é/résultat.csv")["source"]) == {source}


def test_paths_of_more_than_260_characters(program):
    frames, centers = program.line_stack()
    folder = "/".join(letter * 100 for letter in "abcd")
    program.write_tiff(frames, f"{folder}/in.tif")
    program.run(folder, "-o", f"{folder}/out.csv")
    assert np.allclose(program.read_csv(f"{folder}/out.csv")["center"], centers.ravel(), atol=0.5)


def test_standard_streams_are_binary(program):
    frames, _ = program.line_stack(frames=1)
    frames[0, 3, :2] = 0x0A0D, 0x1A1A  # CR LF, and the end of a text file
    piped = program.run("-", "--raw", "64x12", stdin=frames.tobytes()).stdout
    assert "\r" not in piped
    assert np.array_equal(program.parse_csv(piped)["center"], program.measure(frames)["center"])


@pytest.mark.windows
def test_wildcards_and_backslashes(program):
    frames, _ = program.line_stack(frames=1, height=1)
    for name in "run2/b.tif", "run1/a.TIF", "run1/c.tiff", "other/d.tif":
        program.write_tiff(frames, name)
    assert list(program.measure(r"run?\*.tif")["source"]) == ["run1/a.TIF", "run2/b.tif"]
    assert "*.png" in program.run("*.png", status=1).stderr


@pytest.mark.windows
def test_results_can_go_to_the_null_device(program):
    source = program.write_tiff(program.line_stack()[0])
    program.run(source, "-o", "NUL")
    assert [path.name for path in program.folder.iterdir()] == [source]


@pytest.mark.native
def test_a_closed_standard_error_does_not_leak_into_the_results(program):
    source = program.write_tiff(program.line_stack()[0])
    program.run(source, "-o", "out.csv", preexec_fn=lambda: os.close(2))
    assert program.read_bytes("out.csv").decode() == program.run(source).stdout
