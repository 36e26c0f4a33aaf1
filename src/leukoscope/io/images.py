"""Reading one image as upright RGB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from leukoscope.core.arrays import RGB, Array
from leukoscope.core.errors import ImageError

# Named, so that a false file never reaches a decoder that starts another program.
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_GREY = "the image is grey; cells are told apart by their stain, so photograph them in colour"


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        empty = path.stat().st_size == 0
        other = "not a JPEG, PNG, BMP, WebP or TIFF image that can be read; save it as one"
        raise ImageError("the file is empty" if empty else other) from None
    except Image.DecompressionBombError:
        raise ImageError("over the limit of 178 megapixels; cut it into fields") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged: {error}"
        raise ImageError(cause) from error


def read_image(source: str | os.PathLike[str] | Image.Image | Array) -> RGB:
    """Return a file, PIL image or array as upright ``uint8`` RGB.

    Raises
    ------
    ImageError
        With the cause. The caller knows the image's name and adds it.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        return _from_pillow(source.copy())
    with _opened(Path(source)) as image:
        # A phone's JPEG may carry a preview or a gain map as a further frame.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise ImageError("the file holds several pages; save each field as its own file")
        return _from_pillow(image)


def _from_pillow(image: Image.Image) -> RGB:
    if Image.getmodebase(image.mode) == "L" and image.mode != "P":
        raise ImageError(_GREY)
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))


def _from_array(array: Array) -> RGB:
    if array.ndim == 2:
        raise ImageError(_GREY)
    if array.ndim != 3 or array.shape[2] not in (3, 4) or array.dtype != np.uint8 or not array.size:
        raise ImageError(
            f"an array must be uint8 RGB of shape (height, width, 3), not {array.dtype} "
            f"of shape {array.shape}"
        )
    return np.ascontiguousarray(array[..., :3])


def read_mask(path: Path) -> Array:
    """Return a mask file's grey levels: 0 background, 128 cell, 255 nucleus."""
    with _opened(path) as image:
        return np.asarray(image.convert("L"))


def upright_size(path: Path) -> tuple[int, int]:
    """Return the width and height that :func:`read_image` would give, from the header."""
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


def require_readable_stain(image: RGB) -> None:
    """Refuse a smear that is too dark to show its colours, or grey in three channels."""
    step = max(1, min(image.shape[:2]) // 32)
    sparse = image[::step, ::step].astype(np.int16)
    if sparse.max() < 20:
        raise ImageError("the image is too dark; if it has 12 bits stored in 16, save it with 8")
    if np.abs(sparse[..., 1:] - sparse[..., :-1]).max() <= 2:
        raise ImageError(_GREY)


def encode_jpeg(image: RGB) -> bytes:
    """Encode a picture for people to look at."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
