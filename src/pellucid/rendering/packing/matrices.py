"""Matrix helpers for packing, which also handle singular and mirroring transforms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.math.transform import Affine
from pellucid.scene.transforms import Floats

MIN_SCALE_RATIO = 1e-6  # An instance is never squashed more than this, or its transform would have no inverse.
# Where the four factors of each cofactor are, in a flat 3×3 matrix.
COFACTOR_TERMS = np.array(
    [np.roll(np.arange(9).reshape(3, 3), step, (0, 1)).ravel() for step in (2, 1, (2, 1), (1, 2))]
)


def translation(offset: Floats) -> Floats:
    transform = np.eye(4)
    transform[:3, 3] = offset
    return transform


def mirrors(transform: Floats) -> bool:
    return bool(np.linalg.det(transform[:3, :3]) < 0)


def _cofactors(linear: Floats) -> Any:
    """The inverse's transpose times the determinant, which exists for flattening matrices too."""
    first, second, third, fourth = linear.reshape(-1, 9).T[COFACTOR_TERMS]
    return (first * second - third * fourth).T.reshape(linear.shape)


def determinants_of(linear: Floats) -> Floats:
    return np.einsum("ni,ni->n", linear[:, 0], _cofactors(linear)[:, 0])


def unit_scaled(linear: Floats) -> Floats:
    return linear / (np.abs(linear).max() or 1)


def normal_matrix(linear: Floats) -> Floats:
    return unit_scaled(_cofactors(linear)) * (-1 if mirrors(linear) else 1)


def inverted(transforms: Floats) -> tuple[Floats, Floats]:
    """The inverses of (N, 3, 4) transforms, and their determinants' signs. Singular ones are regularised in place."""
    linear = transforms[:, :, :3]
    cofactors = _cofactors(linear)
    determinants = np.einsum("ni,ni->n", linear[:, 0], cofactors[:, 0])
    sizes = np.sqrt(np.einsum("nij,nij->n", linear, linear) * np.einsum("nij,nij->n", cofactors, cofactors))
    flat = np.abs(determinants) <= np.maximum(sizes * MIN_SCALE_RATIO / 10, 1e-40)
    if flat.any():
        left, scales, right = np.linalg.svd(linear[flat])
        linear[flat] = left * np.maximum(scales, np.maximum(scales[:, :1] * MIN_SCALE_RATIO, 1e-12))[:, None] @ right
        cofactors, determinants = _cofactors(linear), np.linalg.det(linear)
    inverse = cofactors.transpose(0, 2, 1) / determinants[:, None, None]
    offsets = -np.einsum("nij,nj->ni", inverse, transforms[:, :, 3])
    return np.concatenate([inverse, offsets[:, :, None]], axis=2), np.sign(determinants)


def affines(matrices: Floats) -> NDArray[Any]:
    """A table of `Affine` from (N, 3, 4) transforms."""
    return np.ascontiguousarray(matrices, np.float32).reshape(-1, 12).view(Affine.dtype)[:, 0]
