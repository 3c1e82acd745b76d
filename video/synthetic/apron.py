"""An aircraft stand as a stage: its backdrop, its services, and the actors who carry them out."""

from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.synthetic.stage import HEIGHT, WIDTH, Actor, Colour, Place, paste, texture

STAND: Place = (160, 100)
ROAD_Y = 226
AIRCRAFT_SIZE = (190, 110)
LEG_SECONDS = 2.5  # from one point of a worker's round to the next
STEADY_SPELL = (40.0, 160.0)  # seconds of work between pauses


class Service(NamedTuple):
    """A vehicle comes from `gate` to `bay`, and a crew works within `reach` of `site` until it leaves."""

    gate: Place
    bay: Place
    site: Place
    reach: Place
    crew: int
    colour: Colour


SERVICES = {
    "bridge": Service((260, -14), (262, 38), (228, 52), (14, 14), 1, (70, 90, 190)),
    "front cargo": Service((345, 160), (280, 160), (228, 152), (26, 16), 2, (215, 170, 40)),
    "rear cargo": Service((-25, 170), (40, 170), (90, 165), (26, 16), 2, (200, 80, 50)),
    "catering": Service((-25, 40), (40, 40), (90, 42), (20, 14), 2, (60, 160, 90)),
    "fuel": Service((160, 255), (160, 205), (160, 172), (12, 12), 1, (170, 60, 160)),
}


def backdrop(random: np.random.Generator) -> np.ndarray:
    ground = cv2.blur(texture(WIDTH, HEIGHT, (128, 128, 122), 8, 12, random), (3, 3))
    paste(ground, texture(WIDTH, 28, (84, 84, 90), 4, 6, random), (WIDTH / 2, ROAD_Y))
    for left in range(4, WIDTH, 32):
        cv2.line(ground, (left, ROAD_Y), (left + 14, ROAD_Y), (190, 190, 190))
    cv2.line(ground, (0, round(STAND[1])), (270, round(STAND[1])), (190, 170, 70), 2)
    return ground


def aircraft(arrival: tuple[float, float], departure: tuple[float, float], random: np.random.Generator) -> Actor:
    width, height = AIRCRAFT_SIZE
    outline = np.zeros((height, width), np.uint8)
    cv2.ellipse(outline, (width // 2, height // 2), (width // 2, 13), 0, 0, 360, (1,), cv2.FILLED)
    wings = [(125, 55), (80, 0), (68, 0), (88, 55), (68, 109), (80, 109)]
    tail = [(32, 55), (8, 30), (0, 30), (10, 55), (0, 80), (8, 80)]
    cv2.fillPoly(outline, [np.array(wings), np.array(tail)], (1,))
    away = (4 - width / 2, STAND[1])
    keys = [(arrival[0], *away), (arrival[1], *STAND), (departure[0], *STAND), (departure[1], *away)]
    return Actor(np.dstack([texture(width, height, (210, 212, 220), 7, 30, random), outline]), np.array(keys))


def service(
    name: str, start: float, end: float, drive: float, pause: float, random: np.random.Generator
) -> list[Actor]:
    """The vehicle takes `drive` seconds each way. Now and then the whole crew stops, for up to `pause` seconds."""
    gate, bay, site, reach, crew, colour = SERVICES[name]
    keys = [(start, *gate), (start + drive, *bay), (end - drive, *bay), (end, *gate)]
    pauses = _pauses(start + drive, end - drive, pause, random)
    workers = [
        Actor(texture(10, 16, (235, 120, 30), 3, 70, random), _wander(start + drive, end - drive, pauses, random))
        for _ in range(crew)
    ]
    for worker in workers:
        worker.keys[:, 1:] = np.add(site, worker.keys[:, 1:] * reach)
    return [Actor(texture(50, 26, colour, 5, 45, random), np.array(keys)), *workers]


def passer(start: float, end: float, random: np.random.Generator) -> Actor:
    """A van along the road, in either direction."""
    here, there = random.permutation([-14, WIDTH + 14])
    red, green, blue = random.integers(150, 240, 3).tolist()
    keys = [(start, here, ROAD_Y), (end, there, ROAD_Y)]
    return Actor(texture(30, 16, (red, green, blue), 4, 40, random), np.array(keys))


def _pauses(start: float, end: float, longest: float, random: np.random.Generator) -> list[tuple[float, float]]:
    pauses = []
    while (start := start + random.uniform(*STEADY_SPELL)) < end - STEADY_SPELL[0]:
        pauses.append((start, start := start + random.uniform(longest / 4, longest)))
    return pauses


def _wander(start: float, end: float, pauses: list[tuple[float, float]], random: np.random.Generator) -> np.ndarray:
    """Keys from one random point of the square -1 to 1 to the next, standing still through each pause."""
    keys = [(start, *random.uniform(-1, 1, 2))]
    for stop, resume in [*pauses, (end, end)]:
        steps = max(round((stop - keys[-1][0]) / LEG_SECONDS), 1)
        keys += [(time, *random.uniform(-1, 1, 2)) for time in np.linspace(keys[-1][0], stop, steps + 1)[1:]]
        keys.append((resume, *keys[-1][1:]))
    return np.array(keys)
