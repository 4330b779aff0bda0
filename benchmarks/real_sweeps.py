"""Measure the sweeps that real models made: python benchmarks/real_sweeps.py FOLDER

The folder holds the GIFs of Generative Photography's project page, and a sweeps.json.
"""

import json
import sys
from pathlib import Path

import camerawork as cw

SETTINGS = {
    "bokeh_rendering": "bokeh",
    "focal_length": "focal_length",
    "shutter_speed": "shutter",
    "color_temperature": "kelvin",
}


def reports(folder, **options):
    for sweep in json.loads((folder / "sweeps.json").read_bytes()):
        name = SETTINGS[sweep["setting"]]
        yield (
            name,
            sweep["model"],
            cw.measure(folder / sweep["file"], cw.Shot(**{name: sweep["values"]}), **options),
        )


if __name__ == "__main__":
    for name, model, report in reports(Path(sys.argv[1]), perceptual=True):
        scores = report["accuracy"][name]
        figures = {k: scores[k] for k in ("paper_corrcoef", "corrcoef", "error")} | report[
            "consistency"
        ]
        print(name, model, {k: v and round(v, 3) for k, v in figures.items()}, scores.get("unit"))
