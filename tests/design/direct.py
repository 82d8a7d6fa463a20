"""Least squares as the textbook writes it, to test the fast fits against."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import fftconvolve


def through(paths, signal):
    return fftconvolve(paths, np.asarray(signal, float)[None], axes=2).sum(1)[:, : signal.shape[1]]


def direct_filter(reference, disturbance, secondary, taps, skip=0):
    normal = right = 0
    for paths, wanted in zip(secondary, disturbance, strict=True):
        filtered = np.vstack([through(path[None, None], x[None]) for path in paths for x in reference])
        delayed = sliding_window_view(np.pad(filtered, [(0, 0), (taps - 1, 0)]), taps, axis=1)[:, skip:, ::-1]
        regressors = np.hstack(delayed)
        normal, right = normal + regressors.T @ regressors, right + regressors.T @ wanted[skip:]
    loaded = normal + 1e-12 * np.trace(normal) / len(normal) * np.eye(len(normal))
    return np.linalg.solve(loaded, right).reshape(secondary.shape[1], len(reference), taps)


def reduction_db(reference, disturbance, secondary, filters, skip=0):
    error = disturbance - through(secondary, through(filters, reference))
    return 10 * np.log10((disturbance[:, skip:] ** 2).sum() / (error[:, skip:] ** 2).sum())
