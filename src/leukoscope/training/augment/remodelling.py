"""Changes to a cell itself: how it spread and dried, and how each of its parts took the stain."""

import cv2
import numpy as np
from numpy.random import Generator

from leukoscope.core.arrays import RGB, Array, Mask
from leukoscope.imaging.light import GLASS, optical_density
from leukoscope.training.augment.transforms import blend, from_density, log_uniform


def shrunk(
    window: RGB, mask: Mask, middle: Array, radius_px: float, factor: float
) -> tuple[RGB, Mask]:
    """Draw a cell's rim in by ``factor`` and its middle hardly at all, as slow drying does."""
    offsets = np.mgrid[: len(window), : len(window)][::-1] - middle[:, None, None]
    outward = np.minimum((offsets**2).sum(axis=0) / (radius_px * factor) ** 2, 1)
    x, y = (middle[:, None, None] + offsets * (1 + (1 / factor - 1) * outward)).astype(np.float32)
    return (
        cv2.remap(window, x, y, cv2.INTER_LINEAR, borderValue=(GLASS,) * 3),
        cv2.remap(mask, x, y, cv2.INTER_LINEAR),
    )


def restain_parts(
    window: RGB, cell: Array, nucleus: Array, rng: Generator, depth: float, *, redye: bool
) -> RGB:
    """Give cytoplasm and nucleus each another stain and another graininess.

    Parameters
    ----------
    cell, nucleus
        ``float32`` opacities.
    depth
        A factor on the cytoplasm's density.
    redye
        Draw the nucleus's colour afresh, rather than near its own.
    """
    density: Array = optical_density(window)
    gain = depth * np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.1, 3))
    if rng.random() < 0.25:  # a weak stain leaves some cytoplasm all but clear
        gain *= rng.uniform(0.3, 0.7)
    nuclear_gain, core = np.exp(rng.normal(0, [0.15, 0.075, 0.1])), (nucleus > 0.9).view(np.uint8)
    if redye and core.any():
        nuclear_gain = _nuclear_dye(rng) / np.maximum(cv2.mean(density, core)[:3], 0.1)
        gain *= nuclear_gain ** rng.uniform(0, 0.5)
    cytoplasm = cv2.transform(density, np.diag(gain))
    if rng.random() < 0.22:  # an old or thick stain tints it evenly, whatever its granules
        tint = rng.uniform(0.05, 0.45) * np.array([rng.uniform(0.4, 1.1), 1, rng.uniform(0.3, 1.1)])
        cytoplasm = cytoplasm + cell[..., None] * tint.astype(np.float32)
    # A phone's denoising wipes out granules and keeps edges. A closed condenser brings them out.
    if (optics := rng.random()) < 0.45:
        grain = _grain(cytoplasm, cell * (1 - nucleus), rng.uniform(0.8, 2.2))
        shadows = grain.mean(axis=2, keepdims=True) * np.float32(rng.uniform(0.3, 1.8))
        cytoplasm = cytoplasm - grain if optics < 0.25 else cytoplasm + shadows
    density = density + _grain(density, nucleus, 2) * np.float32(log_uniform(rng, 0.25, 1.6) - 1)
    density = cv2.transform(density, np.diag(nuclear_gain))
    return blend(from_density(cytoplasm), from_density(density), nucleus)


def _nuclear_dye(rng: Generator) -> Array:
    """Draw a density from blue to magenta, and from pale to so deep that green is clipped."""
    green = log_uniform(rng, 1, 2.9)
    red = log_uniform(rng, 0.38, 1.4) * (green / 1.7) ** 0.3
    blue = log_uniform(rng, 0.25, 0.7) * (green / 1.7) ** 0.5
    return np.array([min(red, 0.95 * green), green, blue])


def _grain(density: Array, part: Array, sigma: float) -> Array:
    """Return the detail within one part of a cell, without the step at its border."""
    own = part[..., None] + np.float32(1e-4)
    soft, weight = (cv2.GaussianBlur(plane, (0, 0), sigma) for plane in (density * own, own))
    return np.asarray((density - soft / weight[..., None]) * own)
