"""HTML pages that need no other file. Users' text is escaped by the template engine."""

import base64
import io
from typing import Any

from PIL import Image

from camerawork.evaluation.store import Store, clip_name
from camerawork.media.opening import extra
from camerawork.metrics.plots import chart
from camerawork.optics.planes import Plane, at_most, resized, size_of_plane

_MOST_CASES_SHOWN, _SHOWN_SIDE_PX = 40, 384
LABELS = {
    "move_error": "Move error",
    "jitter_px": "Jitter, px",
    "subject_motion_px": "Subject's motion, px",
    "paper_corrcoef": "Paper's CorrCoef",
    "corrcoef": "Correlation",
    "error": "Error, px, mm, stops or mired",
    "lpips": "LPIPS",
    "lpips_reference": "Reference's LPIPS",
    "layout": "Layout likeness",
    "clip_text": "CLIP text",
    "clip_consistency": "CLIP frames",
    "frechet_dinov2": "Fréchet DINOv2, from no control",
    "evaluations": "Network evaluations",
    "seconds": "Seconds",
    "peak_gib": "Peak GiB",
}


def page(template: str, **values: Any) -> str:
    jinja2 = extra("jinja2", "evaluate")
    loader = jinja2.PackageLoader("camerawork.evaluation")
    return str(
        jinja2.Environment(loader=loader, autoescape=True).get_template(template).render(values)
    )


def data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def animation_url(frames: Plane, fps: float) -> str:
    size = at_most(size_of_plane(frames[0]), _SHOWN_SIDE_PX)
    first, *rest = (Image.fromarray(resized(frame, size)) for frame in frames)
    first.save(
        file := io.BytesIO(),
        "webp",
        save_all=True,
        append_images=rest,
        duration=round(1000 / fps),
        quality=85,
    )
    return data_url("webp", file.getvalue())


def by_case(rows: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    cases: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        if "scores" in row:
            cases.setdefault(row["case"], []).append(row)
    return list(cases.values())


def report(store: Store, results: dict[str, Any]) -> str:
    cases = [
        [
            row
            | {
                "url": animation_url(
                    store.frames(clip_name(row["case"], row["method"])), results["fps"]
                )
            }
            for row in rows
        ]
        for rows in by_case(results["clips"])[:_MOST_CASES_SHOWN]
    ]
    notes = [row["refused"] for row in results["clips"] if "refused" in row]
    notes += [
        f"{name}: {why}"
        for row in results["clips"]
        for name, why in row.get("reasons", {}).items()
        if why.startswith("unavailable")
    ]
    noise = None
    if results["noise"]:
        noise = data_url(
            "png", chart({"Noise that the network finds": results["noise"]}, "evaluation")
        )
    return page(
        "report.html",
        results=results,
        cases=cases,
        labels=LABELS,
        notes=dict.fromkeys(notes),
        noise=noise,
    )
