"""Scenes with known lines in them."""

import numpy as np


def slanted(first, rows):
    return first + 0.3 + 0.02 * np.arange(rows)


def gaussian(centers, width, sigma=2.5, amplitude=3000):
    """A row of light for each centre."""
    return amplitude * np.exp(-0.5 * ((np.arange(width) - np.asarray(centers)[..., None]) / sigma) ** 2)


def expose(light, background=100, top=65535):
    return np.random.default_rng(1).poisson(light + background).clip(0, top).astype("u2")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
