"""The things that fly over the landscape."""

import numpy as np

from camerawork.training.world.paint import Sheet

SUBJECT_DEPTH_M = 3.0
RGB = {
    "red": (232, 36, 40),
    "yellow": (255, 216, 16),
    "blue": (24, 76, 244),
    "purple": (176, 44, 216),
}


def draw_subject(kind: str, colour: str) -> Sheet:
    """The subject at the centre of a small sheet."""
    sheet = Sheet(0.5, SUBJECT_DEPTH_M)
    body = np.array(RGB[colour], float)
    shade, shine, wood = 0.72 * body, 0.7 * body + 76, (70, 44, 30)
    if kind == "balloon":
        sheet.polygon([(-0.028, 0.135), (0.028, 0.135), (0.022, 0.185), (-0.022, 0.185)], wood)
        sheet.polygon([(-0.098, 0.03), (0.098, 0.03), (0.025, 0.125), (-0.025, 0.125)], shade)
        sheet.oval(0, -0.03, 0.118, 0.118, shade)
        sheet.oval(-0.012, -0.034, 0.102, 0.11, body)
        sheet.oval(-0.04, -0.07, 0.03, 0.042, shine)
    elif kind == "kite":
        top, bottom, left, right, hub = (
            (0, -0.15),
            (0, 0.16),
            (-0.12, -0.03),
            (0.12, -0.03),
            (0, -0.03),
        )
        sheet.polygon([(-0.006, 0.15), (0.008, 0.15), (0.04, 0.23), (0.02, 0.235)], shade)
        sheet.polygon([top, right, bottom, left], body)
        sheet.polygon([top, hub, left], shine)
        sheet.polygon([bottom, hub, right], shade)
    else:
        sheet.polygon([(-0.1, 0), (-0.195, -0.075), (-0.18, 0), (-0.195, 0.075)], shade)
        sheet.oval(0.02, 0.078, 0.05, 0.02, wood)
        sheet.oval(0, 0, 0.175, 0.074, shade)
        sheet.oval(0.004, -0.01, 0.165, 0.06, body)
        sheet.oval(0.03, -0.032, 0.085, 0.016, shine)
    return sheet
