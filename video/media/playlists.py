"""What an HLS playlist (RFC 8216) says: the variant to play, or its segments and whether more will come."""

import re
from typing import NamedTuple
from urllib.parse import urljoin

ATTRIBUTE = re.compile(r'([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))')
CIPHERS = {"NONE", "AES-128"}
SOUND_CODECS = ("mp4a", "ac-3", "ec-3", "ac-4", "opus", "flac", "alac")


class Key(NamedTuple):
    """For AES-128."""

    url: str
    iv: int | None  # by default, the segment's number


class Resource(NamedTuple):
    url: str
    part: range | None  # of its bytes
    key: Key | None


class Segment(NamedTuple):
    number: int  # in the media sequence
    duration: float
    media: Resource
    header: Resource | None  # what fragmented MP4 must begin with
    is_discontinuous: bool  # its format and its clock may differ from those of the one before


class Playlist(NamedTuple):
    variant: str | None  # of a master playlist: the first with a picture
    segments: list[Segment]
    is_finished: bool


def parse_playlist(content: bytes, url: str) -> Playlist:
    """`url` is where it came from. Raises ValueError, whose message quotes nothing."""
    lines = [line.strip() for line in content.decode("utf-8-sig", "replace").splitlines()]
    if lines[:1] != ["#EXTM3U"]:
        raise ValueError("it is neither a video nor an HLS playlist")
    try:
        if {_attributes(line)["METHOD"] for line in lines if line.startswith("#EXT-X-KEY:")} <= CIPHERS:
            return Playlist(_variant(lines, url), _segments(lines, url), "#EXT-X-ENDLIST" in lines)
    except (ValueError, KeyError):
        raise ValueError("its playlist is damaged") from None
    raise ValueError("its segments are encrypted by a method other than AES-128")


def _variant(lines: list[str], url: str) -> str | None:
    has_picture = False
    for line in lines:
        if line.startswith("#EXT-X-STREAM-INF:"):
            codecs = _attributes(line).get("CODECS", "").lower().split(",")
            has_picture = not all(codec.strip().startswith(SOUND_CODECS) for codec in codecs)
        elif has_picture and _is_address(line):
            return urljoin(url, line)
    return None


def _segments(lines: list[str], url: str) -> list[Segment]:
    segments: list[Segment] = []
    number, offset, is_gap, is_discontinuous = 0, 0, False, False
    duration = part = key = header = None
    for line in lines:
        match line.partition(":"):
            case "#EXT-X-MEDIA-SEQUENCE", _, value:
                number = int(value)
            case "#EXTINF", _, value:
                duration = float(value.partition(",")[0])
            case "#EXT-X-BYTERANGE", _, value:
                part = _byte_range(value, offset)
                offset = part.stop
            case "#EXT-X-KEY", _, value:
                key = _key(_attributes(value), url)
            case "#EXT-X-MAP", _, value:
                stated = _attributes(value)
                span = _byte_range(stated["BYTERANGE"], 0) if "BYTERANGE" in stated else None
                header = Resource(urljoin(url, stated["URI"]), span, key)
            case "#EXT-X-GAP", _, _:
                is_gap = True
            case "#EXT-X-DISCONTINUITY", _, _:
                is_discontinuous = True
            case _ if duration is not None and _is_address(line):
                if not is_gap:
                    media = Resource(urljoin(url, line), part, key)
                    segments.append(Segment(number, duration, media, header, is_discontinuous))
                number, duration, part, is_gap, is_discontinuous = number + 1, None, None, False, False
    return segments


def _is_address(line: str) -> bool:
    return bool(line) and not line.startswith("#")


def _attributes(text: str) -> dict[str, str]:
    return {name: quoted or bare for name, quoted, bare in ATTRIBUTE.findall(text)}


def _byte_range(text: str, offset: int) -> range:
    length, _, stated = text.partition("@")
    start = int(stated or offset)
    return range(start, start + int(length))


def _key(stated: dict[str, str], url: str) -> Key | None:
    if stated["METHOD"] == "NONE":
        return None
    return Key(urljoin(url, stated["URI"]), int(stated["IV"], 16) if "IV" in stated else None)
