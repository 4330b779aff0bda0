"""The camera's own movement through a clip, from background features."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from camerawork.camera.camera import Array, for_opencv, project, rescaled
from camerawork.metrics.fitting import fit_motion, misfit

Picture = NDArray[Any]

_WORKING_SIDE_PX = (256, 640)
_FEWEST_POINTS = 8
_LEAST_CORRELATION = 0.35
_UNCHANGED = 0.9
_KEYFRAME_REACH = 0.02
"""A frame is matched to the last keyframe until the view has moved this share of its width
or the scene has changed, so that errors add up with distance and not with the number of frames."""


class Lost(Exception):
    """Two frames can't be matched. The message says why."""


def track(
    frames: Iterable[Picture], ignore: Iterable[Picture] | None = None, perspective: bool = False
) -> tuple[Array, dict[int, str]]:
    """Each frame's homography from the first, and why any frame could not be matched.

    Frames are 8-bit RGB, read once. A frame that can't be matched is taken not to have moved.
    The fit is a similarity unless `perspective` is set or a homography fits far better.
    """
    views: list[Array] = []
    failures: dict[int, str] = {}
    key, key_view = None, np.eye(3)
    guess: Array = np.eye(3)
    for index, (frame, mask) in enumerate(
        zip(frames, repeat(None) if ignore is None else ignore, strict=False)
    ):
        size = frame.shape[1], frame.shape[0]
        grey = _working_copy(frame)
        working = grey.shape[1], grey.shape[0]
        step: Array = np.eye(3)
        if key is not None:
            try:
                step = key.match(grey, guess, perspective)
            except Lost as reason:
                failures[index] = str(reason)
        views.append(rescaled(step @ key_view, working, size))
        corners = np.array([[0, 0], working], float)
        travelled = np.abs(project(step, corners) - corners).max() / working[0]
        guess = step
        if (
            key is None
            or index in failures
            or travelled > _KEYFRAME_REACH
            or key.likeness < _UNCHANGED
        ):
            key, key_view = _Keyframe(grey, mask), step @ key_view
    return np.stack(views), failures


def _working_copy(frame: Picture) -> Picture:
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    scale = np.clip(max(grey.shape), *_WORKING_SIDE_PX) / max(grey.shape)
    size = [max(round(side * scale), 1) for side in grey.shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _texture(grey: Picture) -> Picture:
    """Detail at a set contrast, so that exposure changes and dark scenes track like any other."""
    values = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.1)  # hides a GIF's dither
    detail = values - cv2.GaussianBlur(values, (0, 0), 6)
    spread = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 12))
    return np.clip(128 + 40 * detail / (spread + 3 * spread.mean() + 0.5), 0, 255).astype(np.uint8)


class _Keyframe:
    def __init__(self, grey: Picture, ignore: Picture | None) -> None:
        self.grey, self.texture, self.likeness = grey, _texture(grey), 1.0
        self.size = grey.shape[1], grey.shape[0]
        self.usable = np.ones(grey.shape, np.uint8)
        if ignore is not None:
            self.usable -= cv2.resize(
                ignore.astype(np.uint8), self.size, interpolation=cv2.INTER_NEAREST
            )
        corners = cv2.goodFeaturesToTrack(
            self.texture, 600, 0.03, max(self.size) / 36, mask=self.usable, blockSize=5
        )
        self.points = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def match(self, grey: Picture, guess: Array, perspective: bool) -> Array:
        if len(self.points) < _FEWEST_POINTS or self.grey.std() < 1:
            raise Lost("there is too little texture to track")
        texture = _texture(grey)
        best, best_score = None, _LEAST_CORRELATION
        # A repeating pattern can match at the wrong place, so a middling match is not the end.
        for start in (lambda: guess, lambda: np.eye(3), lambda: self._from_features(grey)):
            try:
                motion = start()
                for levels in (3, 2, 2, 1) if perspective else (3, 1):
                    motion = self._refine(texture, motion, levels, perspective)
            except Lost:
                continue
            if (score := self._correlation(texture, motion)) > best_score:
                best, best_score = motion, score
            if best_score > 0.7:
                break
        if best is None:
            raise Lost("the frames don't show the same scene")
        self.likeness = best_score
        return best

    def _pulled_back(self, picture: Picture, motion: Array) -> Picture:
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(
            picture, for_opencv(motion), self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def _refine(self, texture: Picture, motion: Array, levels: int, perspective: bool) -> Array:
        """Track into a frame with `motion` undone: windows then differ by a shift alone."""
        aligned = self._pulled_back(texture, motion)
        flow: Any = cv2.calcOpticalFlowPyrLK
        there, found, change = flow(
            self.texture, aligned, self.points, None, winSize=(21, 21), maxLevel=levels
        )
        back, returned, _ = flow(
            aligned, self.texture, there, None, winSize=(21, 21), maxLevel=levels
        )
        before, after = self.points + 0.5, project(motion, there + 0.5)
        good = (found & returned).ravel().astype(bool) & (
            np.linalg.norm(back - self.points, axis=1) < 1.5
        )
        for points in (before, after):
            good &= ((points > 4) & (points < np.array(self.size) - 4)).all(1)
        if good.sum() < _FEWEST_POINTS:
            raise Lost
        # Water, smoke and cloth change their look as they move. What keeps its look is the ground.
        local = cv2.blur(cv2.absdiff(self.texture, 128).astype(np.float32), (21, 21))
        change = np.where(good, change.ravel(), 0) / (
            local[self.points[:, 1].astype(int), self.points[:, 0].astype(int)] + 1
        )
        if good.sum() > (12 if perspective else 4) * _FEWEST_POINTS:
            good &= change <= np.median(change[good])
        before, after = before[good], after[good]
        if perspective:
            start, _ = cv2.findHomography(before, after, cv2.RANSAC, 2)
            if start is None:
                raise Lost
            return fit_motion(before, after, start / start[2, 2], perspective=True)
        similarity = fit_motion(before, after, _consensus(before, after), perspective=False)
        homography = fit_motion(before, after, similarity, perspective=True)
        rigid, free = misfit(before, after, similarity), misfit(before, after, homography)
        return homography if free < 0.4 * rigid and rigid > 0.1 else similarity

    def _from_features(self, grey: Picture) -> Array:
        """For jumps too large to track."""
        sift: Any = cv2.SIFT.create(1500, contrastThreshold=0.01)
        (ours, our_codes), (theirs, their_codes) = (
            sift.detectAndCompute(g, None) for g in (self.grey, grey)
        )
        if min(len(ours), len(theirs)) < _FEWEST_POINTS:
            raise Lost
        pairs = cv2.BFMatcher(cv2.NORM_L2, crossCheck=True).match(our_codes, their_codes)
        points = np.array([(ours[m.queryIdx].pt, theirs[m.trainIdx].pt) for m in pairs]) + 0.5
        return _consensus(points[:, 0], points[:, 1])

    def _correlation(self, texture: Picture, motion: Array) -> float:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        shared = cv2.warpPerspective(
            np.ones_like(texture), for_opencv(motion), self.size, flags=flags
        )
        shared = (shared & self.usable).astype(bool)
        if shared.mean() < 0.08:
            return 0
        ours, theirs = (
            p[shared] - 128.0 for p in (self.texture, self._pulled_back(texture, motion))
        )
        return float((ours * theirs).sum() / (np.sqrt((ours**2).sum() * (theirs**2).sum()) + 1e-9))


def _consensus(before: Array, after: Array) -> Array:
    """The similarity that most points agree on."""
    if len(before) < _FEWEST_POINTS:
        raise Lost
    affine, _ = cv2.estimateAffinePartial2D(
        before.astype(np.float32),
        after.astype(np.float32),
        ransacReprojThreshold=1,
        confidence=0.99999,
    )
    if affine is None or not 0.02 < np.linalg.det(affine[:, :2]) < 50:
        raise Lost
    return np.vstack([affine, [0, 0, 1]])
