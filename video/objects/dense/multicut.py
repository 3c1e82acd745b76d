"""The minimum cost multicut, by greedy additive edge contraction (Keuper et al., 2015)."""

import heapq

import numpy as np

from vidstate.inference.mrf.graph import components

CAUTION = 2.0  # log odds taken off every edge at first, so that no doubtful join is made before whole parts can object


def multicut(count: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each node's part. `weights` are the log odds that an edge's ends are in one."""
    piece = _contracted(count, edges, weights - CAUTION)
    is_between = np.not_equal(*piece[edges.T])
    return _contracted(piece.max() + 1, piece[edges[is_between]], weights[is_between])[piece]


def _contracted(count: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each node's part. The two parts that attract most are joined, until none attract; repeated edges add."""
    beside: list[dict[int, float]] = [{} for _ in range(count)]
    for (a, b), weight in zip(edges.tolist(), weights.tolist(), strict=True):
        beside[a][b] = beside[b][a] = beside[a].get(b, 0) + weight
    queue = [(-weight, a, b) for a, own in enumerate(beside) for b, weight in own.items() if a < b and weight > 0]
    heapq.heapify(queue)
    joined = []
    while queue:
        cost, a, b = heapq.heappop(queue)
        if beside[a].get(b) != -cost:
            continue
        kept, gone = (a, b) if len(beside[a]) > len(beside[b]) else (b, a)
        joined.append((kept, gone))
        for other, weight in beside[gone].items():
            del beside[other][gone]
            if other != kept:
                beside[kept][other] = beside[other][kept] = total = beside[kept].get(other, 0) + weight
                if total > 0:
                    heapq.heappush(queue, (-total, kept, other))
        beside[gone] = {}
    return components(count, np.array(joined, np.int64).reshape(-1, 2))
