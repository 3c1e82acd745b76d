"""A small synthetic yard with known goings-on, drawn frame by frame."""

import av
import cv2
import numpy as np
import pandas as pd

from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import Frame

WIDTH, HEIGHT = 160, 120
RED, BLUE = (200, 40, 40), (30, 50, 190)


def walker(start, end, y=70, colour=RED):
    """Crosses the yard from left to right, in view from `start` to `end`."""

    def draw(image, time):
        if start <= time < end:
            _person(image, int(2 + (WIDTH - 18) * (time - start) / (end - start)), y, colour)

    return draw


def stander(start, end, sway=1, x=60, colour=RED):
    """Walks in within a second, stands shifting by `sway` pixels, and walks out within the last."""

    def draw(image, time):
        if start <= time < end:
            inside = min(time - start, end - time, 1)
            _person(image, int(x * inside) + round(sway * np.sin(4 * time)), 60, colour)

    return draw


def parcel(start):
    def draw(image, time):
        if time >= start:
            cv2.rectangle(image, (110, 95), (128, 110), (230, 200, 30), -1)

    return draw


def tree(sway=4, gusts=False):
    rng = np.random.default_rng(1)
    leaves = [(rng.normal((125, 22), 9), rng.integers((10, 70, 10), (80, 190, 60)).tolist()) for _ in range(70)]

    def draw(image, time):
        wind = sway * (max(np.sin(time / 2 - 2), 0) if gusts else 1)
        for (x, y), green in leaves:
            centre = x + wind * np.sin(3 * time + y / 12), y + wind / 3 * np.sin(4 * time + x / 9)
            cv2.circle(image, tuple(map(round, centre)), 3, green, -1)

    return draw


def water(top=60):
    """Ripples that glint, over the yard below `top`."""
    rng = np.random.default_rng(2)
    y, x = np.mgrid[top:HEIGHT, :WIDTH].astype(np.float32)
    waves = rng.normal(0, (0.25, 0.8, 3, 3), (8, 4)).tolist()

    def draw(image, time):
        height = sum(np.sin(across * x + down * y + speed * time + phase) for across, down, speed, phase in waves)
        image[top:] = (np.array([70, 95, 110]) + (9 * height + 70 * (height > 4))[..., None]).clip(0, 255)

    return draw


def leaf(calm_until=0):
    """Large, bright and out of focus, as at a camera trap's lens. It nods unevenly."""

    def draw(image, time):
        wind = np.clip(time - calm_until, 0, 1) * (0.6 + 0.4 * np.sin(time / 1.7))
        nod = wind * (np.sin(2.3 * time) + 0.5 * np.sin(5.1 * time))
        outline = np.zeros((HEIGHT, WIDTH), np.float32)
        cv2.ellipse(outline, ((150 + 4 * nod, 95 + 5 * nod), (70, 30), 30 + 10 * nod), 1, -1)
        opacity = cv2.GaussianBlur(outline, (0, 0), 3)[..., None]
        image[:] = image + opacity * (np.array([215, 235, 190]) - image)

    return draw


def cloud(image, time):
    """A shadow with a soft edge, which sweeps over the yard and back."""
    edge = 80 - 140 * np.cos(time / 4)
    image[:] = image * (0.8 + 0.2 * np.tanh((np.arange(WIDTH) - edge) / 25))[:, None]


def exposure(image, time):
    """It jumps every seven seconds, and bends the tone curve."""
    gain, gamma = [(1, 1), (0.6, 1.1), (1.3, 0.85)][int(time / 7) % 3]
    image[:] = cv2.LUT(image, (255 * gain * np.linspace(0, 1, 256) ** gamma).clip(0, 255).astype(np.uint8))


def knock(start):
    """The camera is turned a little, and stays so."""

    def draw(image, time):
        if time >= start:
            image[:] = np.roll(image, (5, 9), axis=(0, 1))

    return draw


def giant(start, end, share=0.8, pause=0):
    """Covers `share` of the yard. It comes in and leaves within a second, and sways but for a `pause` in the middle."""
    width = round(share * WIDTH)
    coat = np.random.default_rng(3).normal((60, 50, 90), 12, (6, 8, 3)).astype(np.uint8)
    coat = cv2.resize(coat, (WIDTH, HEIGHT))

    def draw(image, time):
        if start <= time < end:
            sway = 3 * np.sin(3 * time) * (abs(time - (start + end) / 2) >= pause / 2)
            front = int(np.clip(width * min(time - start + 0.1, end - time, 1) + sway, 1, WIDTH))
            image[:, :front] = coat[:, -front:]

    return draw


def clock(image, time):
    seconds = int(time) + 3590
    text = f"{9 + seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    cv2.putText(image, text, (4, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)


def shake(image, time):
    matrix = np.array([[1, 0, 2 * np.sin(7 * time)], [0, 1, np.sin(11 * time)]])
    image[:] = cv2.warpAffine(image, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def night_from(start):
    """An infrared camera's picture: grey, and lit from the middle."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    lamp = 0.9 - 0.6 * np.hypot(x - WIDTH / 2, y - HEIGHT / 2) / 100

    def draw(image, time):
        if time >= start:
            image[:] = (image.mean(axis=2) * lamp)[..., None]

    return draw


def frames(seconds, *things, fps=5, light=1.0, noise=1.5):
    rng = np.random.default_rng(0)
    texture = cv2.GaussianBlur(rng.normal(size=(HEIGHT, WIDTH)), (0, 0), 2)
    ground = (np.array([150, 145, 135]) + 90 * texture[..., None]).astype(np.uint8)
    for index in range(round(seconds * fps)):
        image = ground.copy()
        for draw in things:
            draw(image, index / fps)
        grain = noise * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        yield Frame(index / fps, (image * np.float32(light) + grain).clip(0, 255).astype(np.uint8))


def film(path, seconds, *things, fps=5, first=0, **options):
    """Write the yard from second `first` to `seconds`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    images = (frame.image for frame in frames(seconds, *things, fps=fps, **options) if frame.time >= first)
    write_video(path, images, fps)
    return path


def record(path, images, fps, x264):
    """As a camera with these settings of the encoder would."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "superfast", "x264-params": f"scenecut=0:{x264}"})
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.thread_count = WIDTH, HEIGHT, 1
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))
    return path


def active_spans(segments):
    """The active segments of a table or a file, with neighbours merged."""
    table = segments if isinstance(segments, pd.DataFrame) else pd.read_csv(segments)
    runs = table.groupby((table.active != table.active.shift()).cumsum())
    return [(run.start.iloc[0], run.end.iloc[-1]) for _, run in runs if run.active.iloc[0]]


def busy_spans(observations):
    """Runs of frames with an event, bridging gaps of up to a second."""
    times = np.array([time for time, events in observations if len(events)])
    return [(run[0], run[-1]) for run in np.split(times, np.flatnonzero(np.diff(times) > 1) + 1) if len(run)]


def assert_spans(found, expected, within=1.0):
    assert len(found) == len(expected), found
    np.testing.assert_allclose(found, expected, atol=within)


def _person(image, x, y, colour):
    cv2.rectangle(image, (x, y), (x + 14, y + 30), colour, -1)
    cv2.rectangle(image, (x + 3, y + 8), (x + 11, y + 14), (20, 20, 20), -1)
