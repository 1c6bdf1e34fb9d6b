"""--preview and --map."""

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.cpu

OK, SATURATED, UNTRUSTED = (0x10, 0xC8, 0x78), (0xFF, 0x94, 0x10), (0xD8, 0xDA, 0xDC)
LEFT, TOP = 96, 72  # of the frame in a preview


def picture(program, name):
    return np.asarray(Image.open(program.folder / name))


@pytest.mark.parametrize("axis", ["rows", "columns"])
def test_preview_marks_each_centre_in_its_status_colour(program, axis):
    frames, centers = program.line_stack(1, 40, 64)
    frames[0, 30:] = np.minimum(frames[0, 30:] * 30.0, 65535)
    # The region is 32 pixels square, so each of them takes 20 in the picture.
    roi, frame = ("16,6,32,32", frames[0]) if axis == "rows" else ("6,16,32,32", frames[0].T)
    program.measure(frame, "--axis", axis, "--roi", roi, "--blur", 0, "--preview", "p.png")
    shown = picture(program, "p.png")[TOP:, LEFT:]
    shown = shown if axis == "rows" else shown.transpose(1, 0, 2)
    for line in range(6, 38):
        color = shown[20 * (line - 6) + 10, int(20 * (centers[0, line] - 16) + 10)]
        assert tuple(color) == (OK if line < 30 else SATURATED)


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((1, 1), np.uint8),
        np.full((3, 9), np.nan, np.float32),
        np.eye(2, 9000, 4000, np.float32) * 3e38,
    ],
    ids=["one pixel", "NaN", "sliver"],
)
def test_pictures_of_odd_frames(program, frame):
    program.measure(frame, "--peaks", 2, "--preview", "p.png", "--map", "m.png")
    assert picture(program, "p.png").std() > 5
    assert picture(program, "m.png").std() > 5


def test_map_has_a_page_for_each_peak_and_nan_where_nothing_is_trusted(program):
    frames, _ = program.line_stack(3)
    frames[1] = 7
    frames[:, :, :20] += program.line_stack(3, 12, 20, sigma=1.5, amplitude=900)[0] - 50
    names = program.write_tiff(frames[:1, :7], "short.tif"), program.write_tiff(frames)
    program.run(*names, "--peaks", 2, "--map", "map.tif", "-o", "out.npy", "--batch", 2)
    records = program.read_npy("out.npy")
    trusted = records[np.isin(records["status"], (0, 2))]
    expected = np.full((2, 4, 12), np.nan, np.float32)
    expected[trusted["peak"], trusted["source"] + trusted["frame"], trusted["line"]] = trusted["center"]
    assert 60 < len(trusted) < len(records)
    assert program.read_tiff("map.tif").tobytes() == expected.tobytes()


def test_map_picture_grows_lighter_with_the_centre(program):
    frames, _ = program.line_stack(1200, 2)  # more frames than the picture has rows
    frames[500:700] = 7
    program.run(program.write_tiff(frames), "--map", "map.png", "-o", "out.npy")
    column = picture(program, "map.png")[56 : 56 + 540, 300]
    assert tuple(column[270]) == UNTRUSTED
    assert np.all(np.diff(column[[0, 60, 120, 200, 340, 420, 480, 539], 1].astype(int)) > 0)


def test_preview_passes_over_a_first_frame_that_cannot_be_read(program):
    frames, _ = program.line_stack(40)
    program.write_tiff(frames, compression="zlib")
    program.run("in.tif", "--frames", "1:", "--preview", "whole.png")
    content = bytearray(program.read_bytes("in.tif"))
    start = content.index(b"\x78\x9c")
    content[start + 2 : start + 40] = bytes(38)
    (program.folder / "in.tif").write_bytes(content)
    program.run("in.tif", "--batch", 1, "--threads", 1, "--preview", "p.png", status=1)
    assert picture(program, "p.png").shape == picture(program, "whole.png").shape
