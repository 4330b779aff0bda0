import numpy as np
import pytest
import torch

import camerawork as cw
from camerawork.encoder.link import pooled
from camerawork.encoder.settings import learned_values


def test_real_units_convert_by_the_documented_rule():
    shot = cw.Shot(f_number="f/1.4:f/2.8:f/42", shutter="1/500:1/250:1/50", source_shutter="1/250")
    values = learned_values(shot, 3)
    assert values["bokeh"] == pytest.approx([30, 15, 1])
    assert values["shutter"] == pytest.approx([0.1, 0.2, 1])


@pytest.mark.parametrize(
    ("shot", "cause"),
    [
        ({"focal_length": (24, 200)}, "200 .* 24 to 70 mm"),
        ({"kelvin": 1500}, "2000 to 10000 K"),
        ({"f_number": 1}, "1.4 to 42"),
        ({"shutter": "1/250"}, "0.1 to 1 s.*--source-shutter"),
        ({"shutter": 1, "source_shutter": 0.01}, "0.005 to 0.05 s"),
        ({"iso": 400}, "--iso"),
        ({"bokeh": 5, "focus": 2}, "--focus"),
        ({"bokeh": 5, "kelvin": 3000}, "one setting at a time"),
    ],
)
def test_what_was_not_learned_is_refused_before_any_download(shot, cause):
    with pytest.raises(cw.UserError, match=f"{cause}.*--optics physical"):
        cw.generate("a kitchen", cw.Shot(**shot), "genphoto")


def test_a_link_shows_a_zoomed_frame_the_middle_of_a_wide_one():
    wide = torch.arange(64.0).view(8, 8)
    clips = torch.stack([wide, torch.zeros(8, 8)])[None, ..., None]
    seen = pooled(clips, torch.tensor([[24.0, 48.0]]))[0, ..., 0]
    # In the middle, the zoomed frame has four cells to the wide frame's one.
    assert np.allclose(seen[1], np.kron(wide[2:6, 2:6], np.ones((2, 2))) / 5)
    assert torch.allclose(seen[0, :2], wide[:2])
