"""Changes to a cell itself: how it spread and dried, and how each of its parts took the stain."""

import cv2
import numpy as np
from numpy.random import Generator

from leukoscope.core.arrays import RGB, Array, Mask
from leukoscope.imaging.light import GLASS, optical_density
from leukoscope.training.augment import blend, from_density, log_uniform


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


def restain_parts(window: RGB, cell: Array, nucleus: Array, rng: Generator, depth: float) -> RGB:
    """Give cytoplasm and nucleus each another stain and another graininess.

    Parameters
    ----------
    cell, nucleus
        ``float32`` opacities.
    depth
        A factor on the cytoplasm's density.
    """
    density: Array = optical_density(window)
    gain = depth * np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.085, 3))
    if rng.random() < 0.25:  # a weak stain leaves some cytoplasm all but clear
        gain *= rng.uniform(0.3, 0.7)
    cytoplasm = cv2.transform(density, np.diag(gain))
    if rng.random() < 0.25:  # a phone's denoising wipes out granules and keeps edges
        own, sigma = (cell * (1 - nucleus))[..., None] + np.float32(1e-4), rng.uniform(0.8, 2.2)
        weight = cv2.GaussianBlur(own, (0, 0), sigma)[..., None]
        cytoplasm += (cv2.GaussianBlur(cytoplasm * own, (0, 0), sigma) / weight - cytoplasm) * own
    # Nuclei run from blue to magenta, whatever the colour of the granules beside them.
    density = cv2.transform(density, np.diag(np.exp(rng.normal(0, [0.22, 0.075, 0.15]))))
    core = cv2.erode(nucleus, np.ones((5, 5), np.uint8))[..., None]
    grain = (density - cv2.GaussianBlur(density, (0, 0), 2)) * core
    density = density + grain * np.float32(log_uniform(rng, 0.3, 1.8) - 1)
    return blend(from_density(cytoplasm), from_density(density), nucleus)
