"""Relative depth on one scale through a clip, without flicker."""

import cv2
import numpy as np

from camerawork.optics.planes import Plane, resized, size_of_plane

_MEMORY = 0.8
_FLOW_SIZE = (320, 240)


class Steadier:
    def __init__(self) -> None:
        self.before: tuple[Plane, Plane] | None = None

    def steadied(self, values: Plane, rgb: Plane) -> Plane:
        """About 0 at the far end and 1 at the near end, as the clip's first frame has them."""
        far, near = np.percentile(values, (0.5, 99.5)).tolist()
        share = (values - far) / (near - far) if near > far else np.ones_like(values)
        grey = resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), _FLOW_SIZE)
        if self.before is not None:
            share = _tied(share, grey, *self.before)
        self.before = share, grey
        return share


def _tied(share: Plane, grey: Plane, share_before: Plane, grey_before: Plane) -> Plane:
    """Carry the last map along the optical flow, match its scale, and blend where it still fits."""
    size = size_of_plane(share)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(
        grey, grey_before, None
    )

    def carried(plane: Plane, interpolation: int) -> Plane:
        width, height = size_of_plane(plane)
        step = resized(flow, (width, height)) * np.divide((width, height), _FLOW_SIZE).astype(
            np.float32
        )
        grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        return cv2.remap(plane, grid + step, None, interpolation, borderMode=cv2.BORDER_REPLICATE)

    change = cv2.blur(
        cv2.absdiff(grey, carried(grey_before, cv2.INTER_LINEAR)).astype(np.float32), (5, 5)
    )
    trust = resized(np.exp(-((change / 12) ** 2)), size)
    expected, same = (
        carried(resized(share_before, size, blend=False), cv2.INTER_NEAREST),
        trust > 0.5,
    )
    if same.mean() < 0.4 or share[same].std() < 1e-6:
        return share  # a cut
    # Matching spreads, unlike a regression, doesn't shrink the range a little on every frame.
    share = (share - share[same].mean()) * (expected[same].std() / share[same].std()) + expected[
        same
    ].mean()
    return share + _MEMORY * trust * np.exp(-(((expected - share) / 0.2) ** 2)) * (expected - share)
