from collections import Counter

import cv2
import numpy as np
import pandas
import pytest
from PIL import Image

import leukoscope
from leukoscope.core.taxonomy import family
from leukoscope.evaluation.matching import match_boxes
from leukoscope.imaging.drawn import DEMO_CELLS, RED_CELL_PX, draw_field


def assert_finds(result, boxes, zoom=1):
    found = [type(cell.box)(*np.divide(cell.box, zoom)) for cell in result.cells]
    assert len(match_boxes(boxes, found)) == len(boxes) == len(found)


@pytest.mark.parametrize("red_cell_px", [11, 25, 48, 130, 450])
def test_scale_is_measured_and_cells_are_found_at_any_magnification(drawn, red_cell_px):
    zoom = red_cell_px / RED_CELL_PX
    image = Image.fromarray(drawn.image).resize((round(640 * zoom), round(480 * zoom)))
    result = leukoscope.count(image)
    assert result.images[0].red_cell_px == pytest.approx(red_cell_px, rel=0.12)
    assert_finds(result, drawn.boxes, zoom)
    assert all(("low magnification" in c.review) == (red_cell_px == 11) for c in result.cells)


def test_outlines_and_sizes_are_those_drawn(drawn):
    cells = leukoscope.count(drawn.image, pixel_size_um=7.5 / RED_CELL_PX).cells
    for truth, found in match_boxes(drawn.boxes, [cell.box for cell in cells]).items():
        box, cell = drawn.boxes[truth], cells[found]
        assert cell.box.centre == pytest.approx(box.centre, abs=3)
        diameter_um = box.width * 7.5 / RED_CELL_PX
        assert cell.diameter_um == pytest.approx(diameter_um, rel=0.06)
        lymphocyte = drawn.labels[truth] == "lymphocyte"
        assert (cell.nucleus_cell_ratio > 0.5) == lymphocyte
        assert (cell.lobes == 1) == lymphocyte


def test_a_cast_uneven_light_and_a_black_rim_change_no_cell(drawn):
    image = cv2.copyMakeBorder(drawn.image, 180, 180, 100, 100, cv2.BORDER_CONSTANT)
    image[:180], image[-180:] = (
        draw_field([], seed=s, width=840, height=180).image for s in (1, 2)
    )
    for side in (np.s_[:100], np.s_[-100:]):
        image[180:-180, side] = draw_field([], width=100, height=480).image
    y, x = np.mgrid[-1:1:840j, -1:1:840j]
    lamp = (np.hypot(x, y) < 0.97) * np.exp(-0.5 * (x**2 + y**2))
    result = leukoscope.count((image * lamp[..., None] * [0.6, 0.95, 0.7]).astype(np.uint8))
    assert_finds(result, [type(b)(*np.add(b, (100, 180) * 2)) for b in drawn.boxes])


def test_dozens_of_touching_cells_are_parted():
    centres = [(150 + 54 * (i + j % 2 / 2), 120 + 47 * j) for i in range(7) for j in range(6)]
    field = draw_field(["lymphocyte"] * len(centres), centres=centres)
    assert_finds(leukoscope.count(field.image), field.boxes)


def test_a_cell_cut_by_the_edge_is_listed_for_review():
    field = draw_field(["segmented_neutrophil"] * 2, centres=[(8, 100), (400, 300)])
    cells = leukoscope.count(field.image).cells
    assert ["cut off" in cell.review for cell in cells] == [True, False]
    assert cells[0].box.x0 == 0


def test_a_sliver_at_the_edge_is_listed_but_not_counted():
    field = draw_field(["monocyte"] * 2, centres=[(100, 100), (400, 300)])
    (sample,) = leukoscope.count(field.image[:, 120:]).samples.values()
    assert ([cell.label for cell in sample.cells], sample.white_cells) == (
        ["sliver", "monocyte"],
        1,
    )


def test_the_demonstration_is_counted_as_it_was_drawn():
    (sample,) = leukoscope.demo().samples.values()
    types = Counter(family(cell.label) for cell in sample.cells)
    assert types == {family(label): number for label, number in DEMO_CELLS.items()}
    assert not [notice for notice in sample.notices if "Too few" in notice]


def test_cells_on_the_seams_of_a_wide_field_are_found_once():
    seam = 768 * RED_CELL_PX / 22
    centres = [(seam + shift, 90 + 110 * i) for i, shift in enumerate((-30, 0, 30))]
    field = draw_field(["segmented_neutrophil"] * 3, width=2000, height=400, centres=centres)
    assert_finds(leukoscope.count(field.image, pixel_size_um=7.5 / RED_CELL_PX), field.boxes)


def test_red_cells_and_platelets_alone_give_no_cells():
    result = leukoscope.count(draw_field([]).image)
    assert (result.images[0].status, len(result.cells)) == ("counted", 0)


def page_of_text():
    page = np.full((480, 640, 3), 250, np.uint8)
    for y in range(30, 480, 30):
        cv2.putText(page, "Request form, ward 7, taken at 09:30", (10, y), 0, 0.9, (60, 20, 120), 2)
    return page


@pytest.mark.parametrize(
    ("image", "status"),
    [
        (np.full((480, 640, 3), (230, 220, 225), np.uint8), "blank"),
        (np.random.default_rng(0).normal(220, 6, (480, 640, 3)).astype(np.uint8), "blank"),
        (np.zeros((480, 640, 3), np.uint8), "blank"),
        (np.zeros((1, 1, 3), np.uint8), "blank"),
        (np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8), "not a smear"),
        (page_of_text(), "not a smear"),
    ],
)
def test_what_is_no_smear_gives_no_cells_and_says_so(image, status):
    result = leukoscope.count(image)
    assert (result.images[0].status, len(result.cells)) == (status, 0)
    assert any(status[:5] in notice for notice in result.samples["in-memory"].notices)


@pytest.mark.parametrize("shape", [(1, 900), (900, 2), (63, 65), (89, 91), (30, 500)])
def test_any_shape_of_image_gives_a_result(drawn, shape):
    image = np.tile(drawn.image, (2, 2, 1))[: shape[0], : shape[1]]
    assert leukoscope.count(image).failures == ()
    assert leukoscope.classify(image)[0].label


def test_a_smear_that_has_lost_its_colours_is_refused(drawn):
    grey, dark = leukoscope.count([drawn.image[..., [1, 1, 1]], drawn.image // 16]).failures
    assert "grey" in grey.error
    assert "too dark" in dark.error


def test_samples_are_never_pooled(tmp_path, drawn, save):
    for name in ("one/a.png", "two/a.png", "two/b.png"):
        save(drawn.image, tmp_path / name)
    result = leukoscope.count(tmp_path, join_repeats=False)
    assert {name: s.white_cells for name, s in result.samples.items()} == {"one": 4, "two": 8}
    for frame in (result.differential.to_pandas(), pandas.DataFrame(result.differential)):
        assert frame.groupby("sample")["count"].sum().tolist() == [4, 8]
    assert result.cells.to_pandas()["area_um2"].tolist() == [c.area_um2 for c in result.cells]


def test_the_number_of_workers_changes_nothing(drawn):
    images = [drawn.image] * (12 + 3)
    alone, together = (leukoscope.count(images, workers=n).images for n in (1, 3))
    assert alone == together
    assert sum(image.preview is not None for image in alone) == 12


@pytest.mark.parametrize("pixel_size_um", [None, 0.16])
def test_classify_refuses_a_grey_image_in_three_channels(drawn, pixel_size_um):
    grey = drawn.image[:150, :150, [1, 1, 1]]
    assert "grey" in leukoscope.classify(grey, pixel_size_um=pixel_size_um)[0].error
