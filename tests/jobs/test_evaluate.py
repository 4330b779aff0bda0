import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from networks import save_dinov2
from playwright.sync_api import sync_playwright

from camerawork.evaluation.methods import Maker
from camerawork.evaluation.store import Store, clip_name
from camerawork.evaluation.suites import cases
from camerawork.evaluation.summary import estimate

MARKUP = '<script>document.title = "ran"</script>'
LEVELS = {"guided": 200, "lightmotion": 40}


@pytest.fixture
def offline(tmp_path):
    save_dinov2(tmp_path / "dino")
    return (
        "--model",
        "tiny",
        "--repeats",
        1,
        "--dinov2-model",
        "dino",
        "--clip-model",
        ".",
        "--lpips-model",
        ".",
        "--depth-model",
        ".",
    )


def test_the_scenarios():
    moves = cases("moves", ["a", "b", "c"], 2, "pan,zoom,rotate")
    assert len({case.description for case in moves}) == len(moves) / 2 == 16
    assert moves[:16] == cases("moves", ["a", "b", "c"], 1, "pan,zoom,rotate")


def test_an_interval_is_about_two_standard_errors_and_gaps_are_counted():
    found = estimate([*np.tile([-1.0, 1.0], 50), None])
    assert found["interval"] == pytest.approx([-0.196, 0.196], abs=0.03)
    assert (found["mean"], found["measured"], found["of"]) == (0, 100, 101)


def test_moves_are_compared_and_a_run_resumes(cli, offline, monkeypatch):
    command = (
        "evaluate",
        "moves",
        *offline,
        "--groups",
        "combined",
        "--steps",
        6,
        "--frames",
        4,
        "-o",
        "run",
    )
    cli(*command, "--methods", "none,warp")
    made, clip = [], Maker.clip
    monkeypatch.setattr(Maker, "clip", lambda *a: made.append(a[2]) or clip(*a))
    cli(*command, "--methods", "none,warp,lightmotion-no-correction")
    assert made == ["lightmotion-no-correction"] * 2
    table = json.loads(Path("run/results.json").read_bytes())["tables"]["all"]
    assert table["warp"]["move_error"]["mean"] < 0.3 < table["none"]["move_error"]["mean"]
    assert table["warp"]["frechet_dinov2"]["mean"] > 0
    assert table["lightmotion-no-correction"]["evaluations"]["mean"] == 6
    assert table["none"]["clip_text"]["mean"] is None
    html = Path("run/report.html").read_text("utf-8")
    assert (html.count("data:image/webp"), html.count("data:image/png"), html.count("src=")) == (
        6,
        1,
        7,
    )
    assert "steps is 6, not 7" in cli(*command, "--steps", 7, status=2)


def test_a_method_that_cannot_run_is_left_out_with_its_reason(cli, offline):
    cli("evaluate", "settings", *offline, "--groups", "kelvin", "--steps", 4, "-o", "run")
    results = json.loads(Path("run/results.json").read_bytes())
    assert results["tables"]["kelvin"]["physical"]["corrcoef"]["mean"] > 0.95
    assert "doesn't know" in results["clips"][0]["refused"]
    assert "doesn&#39;t know" in Path("run/report.html").read_text("utf-8")


@pytest.fixture
def run(tmp_path):
    """Two cases, in which each method's clips have a grey of their own."""
    store, rows = Store(tmp_path / "run"), []
    for case in ("a", "b"):
        for method, level in LEVELS.items():
            store.write_arrays(
                clip_name(case, method), frames=np.full((3, 16, 16, 3), level, np.uint8)
            )
            rows.append(
                {
                    "case": case,
                    "group": "pan",
                    "prompt": MARKUP,
                    "shot": "--pan-x 0.5",
                    "method": method,
                    "scores": {},
                }
            )
    store.write("results", {"fps": 8, "clips": rows})
    return store.folder


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_blind_study_in_a_browser(cli, run):
    cli("evaluate", "study", run, "-o", "study.html")
    assert not any(method in Path("study.html").read_text("utf-8") for method in LEVELS)
    grey = """image => { const pen = new OffscreenCanvas(1, 1).getContext("2d");
        pen.drawImage(image, 0, 0); return pen.getImageData(0, 0, 1, 1).data[0]; }"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for bonus in (0, 10):
            page.goto(Path("study.html").resolve().as_uri())
            assert page.locator("h2").first.inner_text().startswith(MARKUP)
            assert not page.evaluate("document.forms[0].checkValidity()")
            for figure in page.locator("figure").all():
                score = 80 if figure.locator("img").evaluate(grey) > 128 else 20
                figure.get_by_label("Quality").fill(str(score + bonus))
                figure.get_by_label("Controllability").fill(str(score // 2))
            with page.expect_download() as download:
                page.get_by_role("button").click()
            download.value.save_as(f"{bonus}.json")
    tally = json.loads(cli("evaluate", "tally", run, "0.json", "10.json", "0.json", "--json"))
    means = {m: [s["mean"] for s in scores.values()] for m, scores in tally["methods"].items()}
    assert (tally["respondents"], means) == (2, {"guided": [85, 40], "lightmotion": [25, 10]})
    Path("cut.json").write_text(
        json.dumps(json.loads(Path("0.json").read_bytes()) | {"scores": {}})
    )
    assert "both its scores" in cli("evaluate", "tally", run, "cut.json", status=2)


@pytest.fixture
def endpoint(monkeypatch):
    """A server that gives the replies put in its list, as (status, text), and notes requests."""
    replies, requests = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(
                (
                    self.headers["Authorization"],
                    self.rfile.read(int(self.headers["Content-Length"])).decode(),
                )
            )
            status, text = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("CAMERAWORK_JUDGE_KEY", "secret-key")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", replies, requests
        server.shutdown()


def test_the_judge_survives_bad_replies_and_resumes(cli, run, endpoint):
    url, replies, requests = endpoint

    def scores(quality):
        return (
            200,
            f'Sure!\n```json\n{{"Quality": {quality}, "coherence": 50, "controllability": 7}}\n```',
        )

    command = (
        "evaluate",
        "judge",
        run,
        "--endpoint",
        url,
        "--judge-model",
        "m",
        "--sets",
        1,
        "--json",
    )
    replies += [scores(10), (429, ""), scores(20), (401, "secret-key is wrong")]
    message = cli(*command, status=2)
    assert "401" in message
    replies += [(200, "I can't"), scores(900), (200, None), *map(scores, (30, 40, 50, *[90] * 5))]
    verdict = json.loads(cli(*command))
    assert [verdict["methods"][method]["quality"]["mean"] for method in LEVELS] == [30, 90]
    assert (verdict["labels"], verdict["unusable_replies"], replies) == ("model-labelled", 3, [])
    assert {key for key, _ in requests} == {f"Bearer {os.environ['CAMERAWORK_JUDGE_KEY']}"}
    assert not any(method in body for _, body in requests for method in LEVELS)
    assert "secret-key" not in message + "".join(f.read_text() for f in run.rglob("*.json"))
    assert "--endpoint" in cli("evaluate", "judge", run, "--judge-model", "m", status=2)
