"""LightMotion's user study (supplement, section I): a blind questionnaire, and its tally."""

import json
import random
import secrets
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from camerawork.errors import UserError
from camerawork.evaluation.pages import animation_url, by_case, page
from camerawork.evaluation.store import Store, clip_name
from camerawork.evaluation.summary import estimate
from camerawork.media.opening import reading

_CRITERIA = ("quality", "controllability")


def sets(store: Store, count: int) -> list[list[dict[str, Any]]]:
    """The same cases for people and for the judge, spread evenly over the groups."""
    by_group = defaultdict(list)
    for rows in by_case(store.read("results")["clips"]):
        by_group[rows[0]["group"]].append(rows)
    turns = [(turn, rows) for some in by_group.values() for turn, rows in enumerate(some)]
    return [rows for _, rows in sorted(turns, key=lambda pair: pair[0])[:count]]


def questionnaire(store: Store, count: int) -> str:
    """The page. Which method made each clip stays behind, in the run's folder."""
    study, key, shown = secrets.token_hex(6), {}, []
    fps = store.read("results")["fps"]
    for rows in sets(store, count):
        clips = []
        for row in random.SystemRandom().sample(rows, len(rows)):
            key[code := secrets.token_hex(6)] = row["method"]
            clips.append(
                {
                    "code": code,
                    "url": animation_url(store.frames(clip_name(row["case"], row["method"])), fps),
                }
            )
        shown.append({"prompt": rows[0]["prompt"], "shot": rows[0]["shot"], "clips": clips})
    store.write(f"studies/{study}", key)
    return page("study.html", study=study, sets=shown, criteria=_CRITERIA)


def tally(store: Store, files: Sequence[Path]) -> dict[str, Any]:
    """Each person counts once, however many times their file is given."""
    people = dict(_answers(store, file) for file in files)
    methods = sorted({method for scores in people.values() for method, _ in scores})
    table = {
        method: {
            name: estimate(scores.get((method, name)) for scores in people.values())
            for name in _CRITERIA
        }
        for method in methods
    }
    return {"respondents": len(people), "methods": table}


def _answers(store: Store, file: Path) -> tuple[str, dict[tuple[str, str], float]]:
    with reading(file):
        answers, given = json.loads(file.read_bytes()), defaultdict(list)
        if not answers["study"].isalnum() or not store.has(name := f"studies/{answers['study']}"):
            raise UserError(f"it answers a study that was not made from {store.folder}")
        for code, method in store.read(name).items():
            for criterion in _CRITERIA:
                score = answers["scores"].get(f"{code}-{criterion}")
                if type(score) not in (int, float) or not 0 <= score <= 100:
                    raise UserError("every clip needs both its scores, from 0 to 100")
                given[method, criterion].append(score)
        return str(answers["respondent"]), {k: sum(v) / len(v) for k, v in given.items()}
