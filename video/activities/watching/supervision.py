"""One source from start to end, through its outages and its failures."""

import inspect
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import closing, suppress

from vidstate.video.activities.failures import blame
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.watching.feeds import News, feed
from vidstate.video.activities.watching.names import Source
from vidstate.video.activities.watching.reporter import Reporter
from vidstate.video.activities.watching.settings import Settings
from vidstate.video.activities.watching.watcher import Watcher
from vidstate.video.media.streams import LONGEST_RETRY, Outage, is_live


def supervise(source: Source, settings: Settings, send: Callable[[Message], None]) -> None:
    reporter = Reporter(source.name, is_live(source.address), send)
    try:
        reporter.scene = settings.scene or _kept_scene(source, settings)
        with closing(feed(source, reporter.scene, settings)) as news:
            while not _watched(news, source, settings, reporter):
                _pass_over(news, settings)
    except Exception as error:
        if settings.is_alone:
            raise
        failure = _report(error, source, reporter)
        reporter.end()
        raise failure from None
    reporter.end()


def _watched(news: Generator[News], source: Source, settings: Settings, reporter: Reporter) -> bool:
    """Returns False if it should be tried afresh: a camera among others would otherwise stay unwatched for good."""
    watcher = Watcher(source, settings, reporter)
    try:
        for item in news:
            if settings.stop.is_set():
                break
            if isinstance(item, Outage):
                reporter.offline(item.reason)
            watcher.take(item)
        watcher.finish(is_whole=not settings.stop.is_set())
    except Exception as error:
        with suppress(Exception):
            watcher.finish(is_whole=False)
        if settings.is_alone or not is_live(source.address) or inspect.getgeneratorstate(news) == inspect.GEN_CLOSED:
            raise
        _report(error, source, reporter)
        return False
    return True


def _pass_over(news: Generator[News], settings: Settings) -> None:
    resumed = time.monotonic() + LONGEST_RETRY
    for _ in news:
        if settings.stop.is_set() or time.monotonic() >= resumed:
            return


def _report(error: Exception, source: Source, reporter: Reporter) -> Exception:
    failure = blame(source.label, error)
    reporter.offline(str(failure).removeprefix(f"{source.label}: "))
    warnings.warn(str(failure), stacklevel=2)
    return failure


def _kept_scene(source: Source, settings: Settings) -> Scene | None:
    try:
        return settings.store.scene(source.name) if settings.store else None
    except (ValueError, OSError) as error:
        warnings.warn(f"{source.label}: {error}; a scene will be learnt, and not kept", stacklevel=2)
        return None
