"""The tangent distance by least squares."""

import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter

from tests.reference.remembering import remembered

NAMES = ("shift_x", "shift_y", "rotate", "scale", "stretch", "shear", "thicken")


def plane(image, sigma, names, background):
    border = {"mode": "reflect"} if background is None else {"mode": "constant", "cval": background}
    smooth = gaussian_filter(image.astype(np.float64), sigma, **border)
    dy, dx = (correlate1d(smooth, [-0.5, 0, 0.5], axis, mode="reflect") for axis in (0, 1))
    y, x = np.indices(image.shape) - (np.reshape(image.shape, (2, 1, 1)) - 1) / 2
    every = (
        dx,
        dy,
        y * dx - x * dy,
        x * dx + y * dy,
        x * dx - y * dy,
        y * dx + x * dy,
        dx**2 + dy**2,
    )
    tangents = [every[NAMES.index(name)].ravel() for name in names]
    return smooth.ravel(), [each / np.linalg.norm(each) for each in tangents if each.any()]


@remembered
def matrix(X, Y, sigma=0.75, sides=2, transformations=NAMES, background=None):
    out = np.empty((len(X), len(Y)))
    landmarks = [plane(image, sigma, transformations, background) for image in Y]
    for i, image in enumerate(X):
        x, own = plane(image, sigma, transformations if sides == 2 else (), background)
        for j, (y, theirs) in enumerate(landmarks):
            both = np.column_stack([np.zeros_like(x), *own, *theirs])
            out[i, j] = np.linalg.norm(x - y - both @ np.linalg.lstsq(both, x - y, rcond=1e-11)[0])
    return out
