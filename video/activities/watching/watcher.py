"""One source's frames or rows, passed to the detector, the segmenter and the recorder."""

import warnings
from contextlib import ExitStack

from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.watching.feeds import News, Row
from vidstate.video.activities.watching.names import Source
from vidstate.video.activities.watching.recorder import Recorder
from vidstate.video.activities.watching.reporter import Reporter
from vidstate.video.activities.watching.segmenting import Segmenting, SegmentingBehind
from vidstate.video.activities.watching.settings import Settings
from vidstate.video.activities.watching.subjects import Camera, Seen, Subject, Table
from vidstate.video.media.shots import Shot
from vidstate.video.media.streams import Outage

LATENESS = 2  # time scales by which the segmenter's word of a visit follows the detector's, with room to spare


class Watcher:
    _segmenting: Segmenting | SegmentingBehind  # once there is a subject

    def __init__(self, source: Source, settings: Settings, reporter: Reporter) -> None:
        self._source, self._settings, self._reporter = source, settings, reporter
        self._subject: Subject | None = None
        self._recorder: Recorder | None = None
        self._opened = ExitStack()

    def take(self, news: News) -> None:
        reporter = self._reporter
        if isinstance(news, Shot | Row):
            reporter.hear(news.frame.time if isinstance(news, Shot) else news.time, news.arrival)
            self._subject = subject = self._subject or self._begin(news)
            if self._recorder and isinstance(news, Shot):
                self._recorder.add(news.pieces)
            self._pass_on(subject.see(news, reporter.scene))
            if self._recorder and isinstance(subject, Camera):
                lateness = LATENESS * reporter.scene.segmenter.time_scale if reporter.scene else 0
                self._recorder.follow(subject.motion.spells.seen, subject.decided - lateness)
        elif self._subject:
            self._pass_on(self._subject.flush(reporter.scene) if isinstance(news, Outage) else ([], []))
            if self._recorder and isinstance(news, Outage):
                self._recorder.close()

    def finish(self, is_whole: bool) -> None:
        """Unless the source has come to its own end, a visit that is under way is closed."""
        subject, self._subject = self._subject, None
        with self._opened:
            if not is_whole:
                self._opened.callback(self._reporter.close_visit)
            if subject:
                self._pass_on(subject.flush(self._reporter.scene))
                self._report(self._segmenting.finish(is_whole))

    def _begin(self, first: Shot | Row) -> Subject:
        settings, scene = self._settings, self._reporter.scene
        subject: Subject = Camera(first, self._source.label, scene) if isinstance(first, Shot) else Table(first)
        self._segmenting = Segmenting(subject, scene, settings.learn or subject.opening, settings.stop)
        if isinstance(first, Shot) and first.arrival is not None:
            self._segmenting = SegmentingBehind(self._segmenting, settings.stop)
            self._opened.callback(self._segmenting.abandoned.set)
        if isinstance(first, Shot) and settings.store:
            self._recorder = Recorder(self._source, settings.store, self._reporter)
            self._opened.callback(self._recorder.close)
        return subject

    def _pass_on(self, seen: Seen) -> None:
        observations, onsets = seen
        self._report([{"type": "motion", "time": time} for time in onsets])
        self._report(self._segmenting.update(observations))

    def _report(self, messages: list[Message]) -> None:
        for message in messages:
            begins_visit = message.get("active") and not self._reporter.is_active
            if message["type"] == "learnt":
                self._reporter.scene = message["scene"]
                kept = self._kept(message["scene"]) if message["is_sound"] else {}
                message = {"type": "learnt", "time": message["time"], **kept}
            elif self._recorder and (begins_visit or message["type"] == "motion"):
                message = message | self._recorder.evidence(message["time"], is_visit=bool(begins_visit))
            self._reporter.report(message)

    def _kept(self, scene: Scene) -> Message:
        store = self._settings.store
        try:
            return {"scene": str(store.keep_scene(self._source.name, scene))} if store else {}
        except OSError as error:
            warnings.warn(f"{self._source.label}: its scene could not be kept: {error.strerror}", stacklevel=2)
            return {}
