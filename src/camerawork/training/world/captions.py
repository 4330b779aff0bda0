"""What a scene of the procedural world can contain, and the words for it."""

from dataclasses import dataclass

import numpy as np

COLOURS = ("red", "yellow", "blue", "purple")
SUBJECTS = {
    "balloon": ("balloon", "balloon", "hot air balloon"),
    "kite": ("kite",),
    "airship": ("airship", "airship", "blimp"),
}
TERRAINS = {
    "snow": ("snowy hills", "snowy hills", "the snow", "a snowy forest"),
    "meadow": ("green hills", "green hills", "a meadow", "green fields"),
    "desert": ("desert dunes", "the desert", "a desert", "sand dunes"),
    "rock": ("rocky mountains", "the mountains", "mountains", "rocky peaks"),
}
SKIES = {
    "noon": ("at noon", "by day", "on a sunny day"),
    "sunset": ("at sunset", "at sunset", "at dusk"),
    "night": ("at night", "at night", "under the stars"),
    "storm": ("in a storm", "under a stormy sky", "on a cloudy day"),
}
VERBS = ("", "", "", "flying", "floating", "drifting", "flies", "floats", "drifts")
PLACES = ("over", "over", "above", "in")


@dataclass(frozen=True)
class Attributes:
    terrain: str
    sky: str
    subject: str | None
    colour: str


def draw_attributes(rng: np.random.Generator) -> Attributes:
    def pick(options: tuple[str, ...]) -> str:
        return options[rng.integers(len(options))]

    subject = pick(tuple(SUBJECTS)) if rng.random() > 0.05 else None
    return Attributes(pick(tuple(TERRAINS)), pick(tuple(SKIES)), subject, pick(COLOURS))


def caption(scene: Attributes, rng: np.random.Generator) -> str:
    """Describe a scene as people do: in varied words, and leaving some of it unsaid."""

    def say(options: tuple[str, ...], chance: float = 1) -> str:
        return options[rng.integers(len(options))] if rng.random() < chance else ""

    sky = say(SKIES[scene.sky], 0.75)
    if scene.subject is None:
        parts = [say(TERRAINS[scene.terrain]), sky]
    else:
        thing = f"{say((scene.colour,), 0.88)} {say(SUBJECTS[scene.subject])}".strip()
        article = say(("an" if thing[0] == "a" else "a",) * 5 + ("the",), 0.92)
        ground = say((f"{say(PLACES)} {say(TERRAINS[scene.terrain])}",), 0.92)
        parts = [article, thing, say(VERBS), ground, sky]
        if rng.random() < 0.08:
            parts = parts[3:] + parts[:3]
    return " ".join(part for part in parts if part)


def vocabulary() -> list[str]:
    phrases = [*COLOURS, *VERBS, *PLACES, "a an the"]
    for table in (SUBJECTS, TERRAINS, SKIES):
        phrases += [phrase for options in table.values() for phrase in options]
    return sorted({word for phrase in phrases for word in phrase.split()})
