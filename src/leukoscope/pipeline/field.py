"""One field, from its pixels to its cells."""

from dataclasses import replace

from leukoscope.core.arrays import RGB
from leukoscope.core.cells import Cell
from leukoscope.core.errors import ImageError, UsageError
from leukoscope.core.field import RED_CELL_UM, Field
from leukoscope.core.records import ImageResult, Status
from leukoscope.core.taxonomy import is_nucleated
from leukoscope.imaging.light import View, is_featureless, measure_field, measure_view
from leukoscope.imaging.shapes import measure
from leukoscope.imaging.thumbnails import cut_thumbnail
from leukoscope.imaging.windows import resize
from leukoscope.io.images import encode_jpeg, read_image, require_readable_stain
from leukoscope.io.inputs import Source
from leukoscope.methods.model import Model
from leukoscope.pipeline.decision import label_cells

_PREVIEW_PX = 720
_PIXEL_SIZES_UM = (0.005, 1.5)
_WIDEST_FIELD_RED_CELLS = 500


def check_pixel_size(pixel_size_um: float | None) -> None:
    """Refuse a pixel size at which no microscope shows white cells."""
    low, high = _PIXEL_SIZES_UM
    if pixel_size_um is not None and not low <= pixel_size_um <= high:
        raise UsageError(
            f"The pixel size must be {low} to {high} µm on the slide, not {pixel_size_um}. "
            "Divide the camera's pixel size by the magnification, or leave it to be measured."
        )


def count_field(
    source: Source, model: Model, *, pixel_size_um: float | None = None, preview: bool = False
) -> ImageResult:
    """Find, outline, classify and measure the cells of one image.

    An image that cannot be read gives a ``failed`` result, so that the others can go on.
    """
    result = ImageResult(source.sample, source.name, source.path, Status.FAILED)
    try:
        image = read_image(source.content)
        result = replace(result, width=image.shape[1], height=image.shape[0])
        view = measure_view(image)
        reading = model.ruler.read(image, view)
        scale = reading.red_cell_px if pixel_size_um is None else RED_CELL_UM / pixel_size_um
        field = measure_smear(image, scale, view) if reading.is_smear else None
    except ImageError as error:
        return replace(result, error=str(error))
    cells = _cells(field, source, model) if field else ()
    if not field or not any(is_nucleated(cell.label) for cell in cells):
        if is_featureless(view):
            return replace(result, status=Status.BLANK)
        if not field or not reading.is_sure:
            return replace(result, status=Status.NOT_A_SMEAR)
    small = resize(image, min(1, _PREVIEW_PX / max(image.shape))) if preview and cells else None
    return replace(
        result,
        status=Status.COUNTED,
        red_cell_px=round(field.red_cell_px, 2),
        preview=None if small is None else encode_jpeg(small),
        cells=cells,
    )


def measure_smear(image: RGB, red_cell_px: float, view: View) -> Field:
    """Measure the light of an image, unless it is grey, too dark or too wide."""
    require_readable_stain(image)
    if image.shape[0] * image.shape[1] > (_WIDEST_FIELD_RED_CELLS * red_cell_px) ** 2:
        raise ImageError(
            f"over the limit of {_WIDEST_FIELD_RED_CELLS} red cells a side; cut it into fields"
        )
    return measure_field(image, red_cell_px, view)


def _cells(field: Field, source: Source, model: Model) -> tuple[Cell, ...]:
    outlines = model.finder.find(field)
    answers = label_cells(model.classifier, field, outlines)
    cells = []
    for outline, answer in zip(outlines, answers, strict=True):
        box = outline.box
        cells.append(
            Cell(
                sample=source.sample,
                image=source.name,
                **box._asdict(),
                label=answer.label,
                confidence=answer.confidence,
                review=answer.review,
                **vars(measure(outline, field.pixel_size_um)),
                probabilities={name: round(p, 4) for name, p in answer.probabilities.items()},
                outline=outline,
                thumbnail=encode_jpeg(cut_thumbnail(field, box)),
            )
        )
    return tuple(cells)
