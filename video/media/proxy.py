"""A small copy of a large video's analysed frames, from which clips are cut without decoding the video again."""

from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from vidstate.video.media.decoding import Pictures
from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import Frame, Video, fit_size
from vidstate.video.media.scaling import Scaler, Size, halved, is_plain
from vidstate.video.media.schedule import Span

PREVIEW_PIXELS = 640 * 360
LEAST_PIXEL_RATE = 1920 * 1080 * 15  # a second; a lighter video decodes again in less time than its copy takes
CRF = 24  # finer than the clips that are cut from it
RATE = 10  # it plays at this steady rate; the frames' true times are kept apart, since MP4 cannot hold every gap


def is_worth_a_proxy(video: Video) -> bool:
    width, height = video.size
    return width * height * video.rate >= LEAST_PIXEL_RATE


def copied_to_proxy(pictures: Pictures, path: Path, video_size: Size) -> Pictures:
    """Pass pictures on, already halved if they are large, and write each of them to the proxy at `path`."""
    size = fit_size(video_size, PREVIEW_PIXELS)
    scaler = Scaler(size)
    path.parent.mkdir(parents=True, exist_ok=True)
    with Encoder(path, RATE, crf=CRF, preset="ultrafast", size=size, threads=1) as encoder:
        for time, picture in pictures:
            small = halved(picture, size)
            encoder.write(small if is_plain(small) else scaler.image(small))
            yield time, small


def proxy_frames(path: Path, times: np.ndarray, size: Size, spans: Sequence[Span]) -> Generator[Frame]:
    """The frames within `spans`, given the true time of each frame of the proxy."""
    own_spans = (np.searchsorted(times, spans) - 0.5) / RATE
    for frame in Video(path, size, RATE, len(times) / RATE).frames(spans=own_spans.tolist()):
        yield Frame(float(times[round(frame.time * RATE)]), frame.image)
