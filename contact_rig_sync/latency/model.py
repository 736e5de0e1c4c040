"""The form that a law takes within one window, and least squares over many windows at once."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats


@dataclass(frozen=True)
class Model:
    """In each window, response(t + lag) = c + A φ(source(t)), with c and A free.

    Attributes:
        window: Seconds.
        blur: Seconds of Gaussian smoothing for both sides, at least.
        rank: How many of the source's local principal components φ keeps; all if 0.
        curved: Of how many leading components φ also holds the products.
    """

    window: float
    blur: float = 0.0
    rank: int = 0
    curved: int = 0

    def features(self, source: Floats) -> Floats:
        """(W, N, P) φ of a centred (W, N, K) source."""
        if not self.rank:
            return source
        axes = np.linalg.eigh(source.transpose(0, 2, 1) @ source)[1]
        source = source @ axes[..., : -self.rank - 1 : -1]
        size = np.abs(source[..., :1]).max(axis=1, keepdims=True) + 1.0
        i, j = np.triu_indices(min(self.curved, source.shape[2]))
        return np.concatenate([source, centred(source[..., i] * source[..., j] / size)], axis=2)


def centred(values: Floats) -> Floats:
    """(W, N, K) values less their mean in each window."""
    return np.asarray(values - np.full((1, values.shape[1]), 1 / values.shape[1]) @ values)


def power(values: Floats) -> Floats:
    """(W,) sums of squares of (W, N, K) values."""
    return np.asarray(np.einsum("wnk,wnk->w", values, values))


def residual(basis: Floats, response: Floats, ridge: float) -> Floats:
    """(W, N, K) what a (W, N, P) basis leaves of ``response``, by ridge regression."""
    across = basis.transpose(0, 2, 1)
    gram = across @ basis
    damping = ridge + 1e-13 * np.trace(gram, axis1=1, axis2=2)[:, None, None]
    gram += damping * np.eye(basis.shape[2])
    fitted = basis @ (np.linalg.inv(gram) @ (across @ response))
    return np.asarray(np.subtract(response, fitted, out=fitted))
