"""Spectral clustering of a dense matrix of affinities (Ng, Jordan and Weiss, 2001)."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.linalg import eigh

CONNECTION = 1e-9  # of the mean affinity joins every pair, so that no item is left with none


def spectrum(affinity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest `count` eigenvalues of the normalised Laplacian, and their eigenvectors as columns."""
    joined = affinity + CONNECTION * (affinity.mean() or 1)
    scale = 1 / np.sqrt(joined.sum(axis=1))
    values, vectors = eigh(-joined * scale * scale[:, None], subset_by_index=(0, min(count, len(joined)) - 1))
    return 1 + values, vectors


def cluster(vectors: np.ndarray) -> np.ndarray:
    """One cluster for each eigenvector. Ward's linkage stands in for k-means, and needs no restarts."""
    if len(vectors) < 2:
        return np.zeros(len(vectors), np.int64)
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.finfo(float).tiny)
    return cut_tree(ward(directions), n_clusters=vectors.shape[1])[:, 0]
