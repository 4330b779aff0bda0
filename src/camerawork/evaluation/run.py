"""Making and scoring a suite's clips."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from camerawork.errors import UserError
from camerawork.evaluation.methods import Maker
from camerawork.evaluation.probes import probed
from camerawork.evaluation.store import Store, clip_name
from camerawork.evaluation.suites import Case
from camerawork.media.clips import open_clip
from camerawork.metrics.perceptual import Networks
from camerawork.metrics.unmeasurable import Unmeasurable, attempt
from camerawork.optics.planes import Plane
from camerawork.scoring import Scoring

_FRECHET_FRAMES = 4


def run(
    store: Store, cases: Sequence[Case], methods: Sequence[str], maker: Maker, networks: Networks
) -> list[dict[str, Any]]:
    """One row for each case and method. A refused one says why, and is retried next time."""
    rows = []
    for case, method in tqdm(list(product(cases, methods)), "evaluate", unit="clip"):
        name = clip_name(case.name, method)
        row = {
            "case": case.name,
            "group": case.group,
            "prompt": case.prompt,
            "seed": case.seed,
            "shot": case.description,
            "method": method,
        }
        if not store.has(name):
            try:
                with probed(maker.pipe) as cost:
                    frames = maker.clip(case, method)
            except UserError as error:
                rows.append(row | {"refused": str(error)})
                continue
            scores, arrays = _scored(frames, case, networks)
            store.write_arrays(name, frames=frames, **arrays)
            store.write(
                name,
                {
                    "noise": cost.pop("noise"),
                    "reasons": scores.pop("reasons"),
                    "scores": scores | cost,
                },
            )
        rows.append(row | store.read(name))
    for reason in dict.fromkeys(row["refused"] for row in rows if "refused" in row):
        logging.getLogger("camerawork").warning("Left out: %s", reason)
    return rows


def _scored(
    frames: Plane, case: Case, networks: Networks
) -> tuple[dict[str, Any], dict[str, Plane]]:
    scoring = Scoring(open_clip(frames), case.shot)
    report, arrays = scoring.report(), {}
    reasons, scores = report["reasons"], dict[str, Any]()
    if case.shot.moving():
        scores |= {name: report[name] for name in ("move_error", "jitter_px", "subject_motion_px")}

        some = frames[np.linspace(0, len(frames) - 1, _FRECHET_FRAMES).round().astype(int)]
        try:
            arrays["dinov2"] = torch.stack(list(networks.features("dinov2", some))).cpu().numpy()
        except Unmeasurable as why:
            reasons["frechet_dinov2"] = str(why)
    else:
        (accuracy,) = report["accuracy"].values()
        scores |= {name: accuracy[name] for name in ("paper_corrcoef", "corrcoef", "error")}
        scores |= scoring.distances(networks, ["lpips"])
    scores["layout"] = report["consistency"]["layout"]

    def consistency() -> float:
        features = list(networks.features("clip", frames))
        scores["clip_text"] = networks.prompt_following(features, case.prompt)
        return 1 - networks.neighbour_distance("clip", features)

    scores["clip_text"] = None
    scores["clip_consistency"] = attempt("clip", reasons, consistency)
    return scores | {"reasons": reasons}, arrays
