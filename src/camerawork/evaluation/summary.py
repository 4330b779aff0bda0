"""From the scores of single clips to tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from camerawork.evaluation.store import Store, clip_name
from camerawork.metrics.perceptual import frechet_distance

_RESAMPLES = 2000


def estimate(values: Iterable[float | None]) -> dict[str, Any]:
    """The mean of what could be measured, its 95% bootstrap interval, and how many that was."""
    every = list(values)
    known = np.array([value for value in every if value is not None], float)
    interval = None
    if len(known) > 1:
        means = np.random.default_rng(0).choice(known, (_RESAMPLES, len(known))).mean(1)
        interval = np.percentile(means, (2.5, 97.5)).tolist()
    return {
        "mean": float(known.mean()) if len(known) else None,
        "interval": interval,
        "measured": len(known),
        "of": len(every),
    }


def tables(store: Store, rows: Sequence[dict[str, Any]], pooled: bool) -> dict[str, dict[str, Any]]:
    """By group, method and score. `pooled` adds all groups together, for scores in one unit."""
    made = [row for row in rows if "scores" in row]
    groups = {"all": made} if pooled else {}
    groups |= {row["group"]: [r for r in made if r["group"] == row["group"]] for row in made}
    found: dict[str, dict[str, Any]] = {}
    for group, members in groups.items():
        found[group] = {}
        for method in dict.fromkeys(row["method"] for row in members):
            scores = [row["scores"] for row in members if row["method"] == method]
            found[group][method] = {name: estimate(s[name] for s in scores) for name in scores[0]}
    if pooled:
        features = {method: _features(store, made, method) for method in found["all"]}
        for method, ours in features.items():
            plain = features.get("none")
            value = (
                None
                if plain is None or ours is None or method == "none"
                else frechet_distance(ours, plain)
            )
            found["all"][method]["frechet_dinov2"] = estimate([value])
    return found


def noise_curves(rows: Sequence[dict[str, Any]]) -> dict[str, list[float]]:
    """The mean, over cases, of the noise that the network finds at each evaluation."""
    curves: dict[str, list[list[float]]] = {}
    for row in rows:
        if row.get("noise") and row["method"] != "warp":
            curves.setdefault(row["method"], []).append(row["noise"])
    return {method: np.mean(some, 0).tolist() for method, some in curves.items()}


def _features(store: Store, rows: Sequence[dict[str, Any]], method: str) -> Any:
    names = [clip_name(row["case"], method) for row in rows if row["method"] == method]
    found = [array for name in names if (array := store.array(name, "dinov2")) is not None]
    return np.concatenate(found) if len(found) == len(names) else None
