"""Draws the built-in example: seeded pictures of five events."""

import colorsys
import math
import random
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw

WIDTH, HEIGHT = 336, 256
PICTURES = {"train": 12, "val": 6}  # of each event

Colour = tuple[int, ...] | str


class Picture:
    def __init__(self, seed: str):
        self.random = random.Random(seed)
        self.image = Image.new("RGB", (WIDTH, HEIGHT))
        self.draw = ImageDraw.Draw(self.image)

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def colour(
        self, hue: float | None = None, saturation: float = 0.8, value: float = 0.9
    ) -> Colour:
        hue = self.between(0, 1) if hue is None else hue + self.between(-0.03, 0.03)
        rgb = colorsys.hsv_to_rgb(hue % 1, saturation, value * self.between(0.8, 1))
        return tuple(round(255 * part) for part in rgb)

    def backdrop(self, sky: Colour, ground: Colour, horizon: float) -> float:
        y = HEIGHT * (horizon + self.between(-0.07, 0.07))
        self.draw.rectangle((0, 0, WIDTH, y), sky)
        self.draw.rectangle((0, y, WIDTH, HEIGHT), ground)
        return y

    def disc(self, x: float, y: float, radius: float, fill: Colour) -> None:
        self.draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill)

    def person(self, x: float, feet: float, height: float, clothes: Colour) -> None:
        unit, stride = height / 8, self.between(0.3, 1.5)
        for side in (-unit, unit):
            leg = (x, feet - 3.5 * unit, x + stride * side, feet)
            arm = (x, feet - 6 * unit, x + 2 * side, feet - self.between(4, 8) * unit)
            self.draw.line(leg, (40, 40, 50), math.ceil(0.8 * unit))
            self.draw.line(arm, clothes, math.ceil(0.6 * unit))
        self.draw.rectangle((x - unit, feet - 6.3 * unit, x + unit, feet - 3 * unit), clothes)
        self.disc(x, feet - 7.1 * unit, 0.9 * unit, self.colour(0.07, 0.45, self.between(0.4, 1)))

    def street(self) -> None:
        y = self.backdrop(self.colour(0.57, 0.3, 1), self.colour(0.6, 0.05, 0.55), 0.6)
        for x in range(0, WIDTH, 48):
            wall = self.colour(0.08, 0.25, 0.7)
            self.draw.rectangle((x, y - self.between(40, 120), x + 44, y), wall)

    def concert(self) -> None:
        y = self.backdrop(self.colour(0.72, 0.8, 0.2), (25, 20, 25), 0.65)
        for _ in range(5):
            x, foot = self.between(0, WIDTH), self.between(40, WIDTH - 40)
            self.draw.polygon((x, 0, foot - 25, y, foot + 25, y), self.colour(value=0.7))
        for _ in range(3):
            self.person(self.between(50, WIDTH - 50), y, 70, "black")
        for x in range(0, WIDTH, 16):
            self.person(x, HEIGHT + self.between(25, 50), 90, "black")

    def football(self) -> None:
        y = self.backdrop((90, 90, 100), self.colour(0.31, 0.7, 0.6), 0.3)
        for _ in range(400):
            self.disc(self.between(0, WIDTH), self.between(0, y - 4), 3, self.colour())
        goal = self.between(10, WIDTH - 130)
        self.draw.rectangle((goal, y - 20, goal + 120, y + 30), None, "white", 3)
        for kit in (self.colour(), self.colour()) * 3:
            self.person(self.between(20, WIDTH - 20), self.between(y + 60, HEIGHT), 60, kit)
        self.disc(self.between(40, WIDTH - 40), self.between(y + 70, HEIGHT - 10), 7, "white")

    def parade(self) -> None:
        self.street()
        uniform = self.colour()
        for feet in (195, 220, 245):
            for x in range(round(self.between(10, 40)), WIDTH, 42):
                self.person(x, feet, 62, uniform)
        for _ in range(14):
            x, y = self.random.randrange(WIDTH), self.between(10, 110)
            self.draw.line((x, y, x + 3, y + 45), "white")
            self.disc(x, y, 10, self.colour())

    def protest(self) -> None:
        self.street()
        for feet in sorted(self.between(190, 270) for _ in range(18)):
            x = self.between(0, WIDTH)
            self.person(x, feet, 75, self.colour(saturation=0.4, value=0.6))
            if self.between(0, 1) < 0.5:
                self.draw.line((x + 14, feet - 50, x + 14, feet - 100), (100, 70, 40), 3)
                self.draw.rectangle((x - 12, feet - 125, x + 40, feet - 95), "white", "black")
                word = self.random.choice(("NO!", "STOP", "NOW"))
                self.draw.text((x + 14, feet - 110), word, "red", anchor="mm", font_size=16)

    def wedding(self) -> None:
        y = self.backdrop(self.colour(0.55, 0.2, 1), self.colour(0.27, 0.45, 0.7), 0.6)
        for _ in range(4):
            tree, top = self.between(0, WIDTH), y - self.between(30, 90)
            self.draw.line((tree, top, tree, y), (90, 60, 40), 6)
            self.disc(tree, top, self.between(18, 32), self.colour(0.33, 0.7, 0.45))
        x, feet = self.between(120, WIDTH - 120), self.between(215, 245)
        for step in range(41):
            angle = math.pi * step / 40
            flower = self.colour(0.93, self.between(0, 0.6), 1)
            self.disc(x + 90 * math.cos(angle), feet - 195 * math.sin(angle), 9, flower)
        side = self.random.choice((-26, 26))
        self.person(x - side, feet, 125, "black")
        bride = x + side
        self.person(bride, feet, 118, "white")
        self.draw.polygon((bride, feet - 80, bride - 38, feet + 3, bride + 38, feet + 3), "white")


EVENTS = (Picture.concert, Picture.football, Picture.parade, Picture.protest, Picture.wedding)


def draw_example(folder: Path) -> None:
    """Write `folder`/train/EVENT and `folder`/val/EVENT."""
    for split, count in PICTURES.items():
        for event in EVENTS:
            album = folder / split / event.__name__
            album.mkdir(parents=True)
            for number in range(count):
                picture = _drawn(event, f"{split} {event.__name__} {number}")
                picture.save(album / f"{number:02}.jpg", quality=90)


def one_of_each() -> list[Image.Image]:
    return [_drawn(event, event.__name__) for event in EVENTS]


def _drawn(event: Callable[[Picture], None], seed: str) -> Image.Image:
    picture = Picture(seed)
    event(picture)
    return picture.image
