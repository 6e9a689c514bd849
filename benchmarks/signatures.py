"""Colour signatures of patches of scikit-learn's sample photos."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

_SIDE = 48


def colour_signatures(count: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(colours, weights) of 8 to 32 colours each, by median cut."""
    random = np.random.default_rng(seed)
    photos = load_sample_images().images
    signatures = []
    while len(signatures) < count:
        photo = photos[random.integers(len(photos))]
        top, left = random.integers(np.array(photo.shape[:2]) - _SIDE)
        patch = Image.fromarray(photo[top : top + _SIDE, left : left + _SIDE])
        reduced = patch.quantize(int(random.integers(8, 33)))
        counts, numbers = np.array(reduced.getcolors()).T
        if len(counts) >= 8:
            colours = np.reshape(reduced.getpalette(), (-1, 3))[numbers]
            signatures.append((colours.astype(np.float64), counts / counts.sum()))
    return signatures
