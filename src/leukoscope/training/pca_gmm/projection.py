"""The linear map from descriptors to the space of the mixtures: PCA, then LDA."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from leukoscope.core.arrays import Array
from leukoscope.training.estimators import FitError

#: Beyond this, a full covariance has more entries than any smear has cells.
_MOST_DIMENSIONS = 300
#: LDA forms the covariance of its input.
_MOST_LDA_INPUTS = 4096


def fit_projection(
    rows: Array,
    codes: Array,
    *,
    standardise: bool,
    components: int | None,
    lda: bool,
    seed: int | None,
) -> tuple[Array, Array]:
    """Return the mean and the matrix that project ``rows``, to points of unit overall spread.

    Parameters
    ----------
    standardise
        Give each feature unit variance first, as features in different units need.
    """
    mean, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    varies = spread > 1e-9 * (1 + np.abs(mean))
    if not varies.any():
        raise FitError("All cells are the same. Give different ones.")
    if components is None and rows.shape[1] > (_MOST_LDA_INPUTS if lda else _MOST_DIMENSIONS):
        raise FitError(f"{rows.shape[1]} features are too many without PCA. Set pca_components.")
    gain = varies / np.where(varies, spread, 1) if standardise else np.ones(len(mean))
    points = (rows - mean.astype(rows.dtype)) * gain.astype(rows.dtype)
    matrix: Array = np.diag(gain) if components is None else gain[:, None]
    if components is not None:
        if components > min(len(rows) - 1, rows.shape[1]):
            raise FitError(
                f"{components} principal components are more than {len(rows)} sample(s) of "
                f"{rows.shape[1]} feature(s) have. Give more cells, or fewer pca_components."
            )
        axes = PCA(components, random_state=seed).fit(points).components_.T
        points, matrix = points @ axes, matrix * axes
    if lda:
        axes = _discriminants(points.astype(np.float64), codes)
        points, matrix = points @ axes, matrix @ axes
    return mean, matrix / np.sqrt(points.var(axis=0).mean())


def _discriminants(points: Array, codes: Array) -> Array:
    if np.bincount(codes).min() < 2:
        raise FitError("LDA needs two cells or more of each class. Add some, or leave one out.")
    # With fewer cells than features, some direction parts any classes by chance.
    shrinkage = float(np.clip(0.5 * points.shape[1] / len(points), 0.01, 0.7))
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage)
    try:
        analysis.fit(points, codes)
    except np.linalg.LinAlgError:
        raise FitError("The cells of each class are all the same. Give different ones.") from None
    return np.asarray(analysis.scalings_[:, : codes.max()])
