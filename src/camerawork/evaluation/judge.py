"""LightMotion's judged study (supplement, section J), by any OpenAI-compatible endpoint."""

import hashlib
import io
import json
import os
import re
from collections import defaultdict
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from camerawork.errors import UserError
from camerawork.evaluation.pages import data_url
from camerawork.evaluation.store import Store, clip_name
from camerawork.evaluation.study import sets
from camerawork.evaluation.summary import estimate
from camerawork.media.opening import extra
from camerawork.optics.planes import Plane

KEY_VARIABLE = "CAMERAWORK_JUDGE_KEY"
"""Not the client's own variable, which would send a key for OpenAI to any endpoint."""
_CRITERIA = ("quality", "coherence", "controllability")
_REPETITIONS, _TRIES, _MOST_FRAMES = 5, 3, 8
_BRIEF = (
    "You are shown the frames of a generated clip in order, with its description and the camera "
    "that was asked for. Positive values mean right, down for a pan, zoom in, and clockwise; "
    "a:b:c are values over time. Score from 0 to 100: quality, for matching the description and "
    "looking good; coherence, for showing one consistent scene; controllability, for following "
    'the camera. Reply with JSON only: {"quality": n, "coherence": n, "controllability": n}.'
)


def judge(store: Store, endpoint: str, model: str, count: int) -> dict[str, Any]:
    """Replies are kept as they come, so a second run asks only for what is missing."""
    openai = extra("openai", "evaluate")
    client = openai.OpenAI(
        base_url=endpoint,
        api_key=os.environ.get(KEY_VARIABLE) or "none",
        max_retries=6,
        timeout=120,
    )
    home = "judged/" + hashlib.sha256(f"{endpoint} {model}".encode()).hexdigest()[:12]
    means, unusable = defaultdict(list), 0
    for row in tqdm([row for rows in sets(store, count) for row in rows], "judge", unit="clip"):
        name = f"{home}/{row['case']}-{row['method']}"
        replies = store.read(name) if store.has(name) else []
        messages = _messages(row, store.frames(clip_name(row["case"], row["method"])))
        for _ in range((_REPETITIONS - len(replies)) * _TRIES):
            try:
                reply = client.chat.completions.create(model=model, messages=messages)
            except openai.APIError as error:
                # Servers echo keys in their errors, so the text stays out.
                fault = getattr(error, "status_code", None) or type(error).__name__
                raise UserError(
                    f"The judge's endpoint failed ({fault}). Check --endpoint, --judge-model and "
                    f"{KEY_VARIABLE}, then run again to resume."
                ) from None
            except ValueError:
                reply = None
            if (scores := _scores(reply)) is None:
                unusable += 1
                continue
            store.write(name, replies := [*replies, scores])
            if len(replies) == _REPETITIONS:
                break
        means[row["method"]].append(
            np.mean(replies, 0).tolist() if replies else [None] * len(_CRITERIA)
        )
    table = {
        method: dict(zip(_CRITERIA, map(estimate, zip(*clips, strict=True)), strict=True))
        for method, clips in means.items()
    }
    verdict = {
        "labels": "model-labelled",
        "judge": model,
        "unusable_replies": unusable,
        "methods": table,
    }
    store.write(f"{home}/verdict", verdict)
    return verdict


def _messages(row: dict[str, Any], frames: Plane) -> list[dict[str, Any]]:
    text = f"Description: {row['prompt']}\nCamera: {row['shot']}"
    content: list[dict[str, Any]] = [{"type": "text", "text": text}]
    for index in np.unique(np.linspace(0, len(frames) - 1, _MOST_FRAMES).round().astype(int)):
        Image.fromarray(frames[index]).save(file := io.BytesIO(), "jpeg", quality=90)
        content.append(
            {"type": "image_url", "image_url": {"url": data_url("jpeg", file.getvalue())}}
        )
    return [{"role": "system", "content": _BRIEF}, {"role": "user", "content": content}]


def _scores(reply: Any) -> list[float] | None:
    try:
        # Models wrap their JSON in prose or fences.
        found = json.loads(re.findall(r"\{[^{}]*\}", reply.choices[0].message.content)[-1].lower())
        scores = [float(found[name]) for name in _CRITERIA]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return scores if all(0 <= score <= 100 for score in scores) else None
