"""The files that `vidstate activity` writes."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vidstate.io.activity_summary import summary_table
from vidstate.io.files import write_csv, write_json, write_text
from vidstate.io.model_files import load, packed, save
from vidstate.io.result_folder import ResultFolder
from vidstate.reports.activity import activity_report
from vidstate.reports.activity_quick import skipped_in
from vidstate.tables.names import listing
from vidstate.video.activities.failures import blame
from vidstate.video.activities.pipeline import Activity, Progress
from vidstate.video.activities.recording import DECIMALS, Recording
from vidstate.video.activities.review.clip_index import CLIPS_FOLDER, INDEX
from vidstate.video.activities.review.clip_options import ClipOptions
from vidstate.video.activities.review.clips import Review
from vidstate.video.activities.review.entries import Entry, list_entries
from vidstate.video.activities.review.exports import chapters, edit_list
from vidstate.video.activities.review.moments import unusual_moments
from vidstate.video.activities.review.planning import plan_review
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.sources import Source
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.extraction_cache import digest
from vidstate.video.media.copying import FORMATS

SCENE, REPORT, SUMMARY = "scene.vidstate", "report.html", "summary.csv"
RECEIPT, CACHE_FOLDER = ".made-from", ".cache"
TABLES = ("segments.csv", "segments.json", "bursts.csv", "counts.csv")
PICTURES = tuple(f"{CLIPS_FOLDER}/{kind}-#.jpg" for kind in ("segment", "burst", "dismissed", "moment"))
FILMS = tuple(
    f"{CLIPS_FOLDER}/{kind}-{part}{suffix}"
    for kind in ("segment", "burst", "dismissed")
    for part in ("#", "#-#")
    for suffix in FORMATS
)
CLIPS = (*PICTURES, *FILMS, f"{CLIPS_FOLDER}/{INDEX}")
OF_VIDEO = ("events.csv", "segments.edl", "chapters.txt", f"{CLIPS_FOLDER}/{RECEIPT}", *CLIPS)
CONFIDENCE_DECIMALS = 4


def file_names(recording: str, files: Sequence[str] = TABLES + OF_VIDEO) -> list[str]:
    return [f"{recording}/{file}" for file in files]


def claim_run(folder: ResultFolder, sources: Sequence[Source], scene: Path | None, clips: ClipOptions) -> None:
    """A scene that is given from its own place in the folder stays there, as it is."""
    if clips.kind == "copy" and (images := [path for each in sources for path in each.paths if path.is_dir()]):
        raise ValueError(f"{images[0]} is a folder of images, which has no stream to copy; use --clips full --no-boxes")
    folder.spare([*filter(None, [scene]), *(path for source in sources for path in source.paths)])
    names = [REPORT, SUMMARY] if scene and folder.is_input(SCENE) else [REPORT, SUMMARY, SCENE]
    films = FILMS if clips.kind == "copy" else [name for name in FILMS if clips.are_encoded and name.endswith("-#.mp4")]
    of_video = tuple(name for name in OF_VIDEO if name in films or name not in FILMS)
    for source in sources:
        names += file_names(source.name, TABLES + of_video * bool(source.videos))
    folder.check_way(f"{CACHE_FOLDER}/events")
    folder.claim(names, obsolete=[name for each in sources for name in file_names(each.name)])


def check_one_scene(folder: Path, names: Collection[str], scene: Scene | None, is_taught: bool) -> None:
    """A state means one thing in a folder, so recordings that this run leaves there must keep their scene."""
    others = sorted(path.parent.name for path in folder.glob("*/segments.json") if _is_summary(path, but=names))
    if not others:
        return
    if is_taught:
        raise ValueError(
            f"{folder} holds results for {listing(others)}, whose states would mean something else once the scene has "
            f"learnt these labels. Give all the recordings together, or choose another folder"
        )
    with suppress(ValueError, OSError, TypeError):
        if scene and packed(replace(scene, front_end=None)) == packed(replace(load(folder / SCENE), front_end=None)):
            return
    raise ValueError(
        f"{folder} holds results for {listing(others)}, whose states would mean something else under a new scene. "
        f"Add --scene {folder / SCENE}, give all the recordings together, or choose another folder"
    )


def check_teaching_kept(folder: Path, given: Scene | None, relabelled: Sequence[Source]) -> None:
    """The folder's scene may be the only one to hold what earlier labels taught."""
    kept = (given.teachers if isinstance(given, Scene) else set()) | {source.identity for source in relabelled}
    try:
        earlier = load(folder / SCENE)
    except (ValueError, OSError):
        return
    if isinstance(earlier, Scene) and earlier.teachers - kept:
        raise ValueError(
            f"{folder / SCENE} has learnt from labels that this run would forget. Add --scene {folder / SCENE} to keep "
            f"them, or --overwrite to start afresh"
        )


def _is_summary(path: Path, but: Collection[str]) -> bool:
    with suppress(ValueError, OSError, TypeError):
        return path.parent.name not in but and "bursts" in dict(json.loads(path.read_text("utf-8", "surrogateescape")))
    return False


def write_results(
    result: Activity,
    draft: Path,
    clips: ClipOptions,
    workers: Workers,
    progress: Progress = lambda stage, share: None,
    folder: ResultFolder | None = None,
) -> list[Exception]:
    """Draft all the files, with any of `folder`'s clips that still hold. Returns the errors of clips left unmade."""
    if not (folder and folder.is_input(SCENE)):
        save(result.scene, draft / SCENE)
    reviews, moments = [], unusual_moments(result.scene, result.recordings)
    for recording in result.recordings:
        entries = list_entries(recording)
        _write_tables(recording, entries, draft / recording.name)
        review = plan_review(recording, entries, moments, clips, (draft / recording.name / CLIPS_FOLDER).absolute())
        if review:
            review.folder.mkdir()
            if not (folder and _reuse_clips(review, recording.name, folder)):
                reviews.append(review)
    unwritten, seconds = [], [review.job.seconds for review in reviews]
    with workers.run(Review.write, reviews, seconds, partial(progress, "Clips")) as finished:
        for review, error in ((reviews[index], error) for index, error in finished):
            if error:
                shutil.rmtree(review.folder)
                unwritten.append(blame(str(review.folder), error))
            else:
                write_text(review.folder / RECEIPT, _receipt(review, list(review.folder.iterdir())))
    write_csv(draft / SUMMARY, summary_table(result, folder.own([SUMMARY]) if folder else []))
    progress("Report", 0.0)
    write_text(draft / REPORT, activity_report(result, draft, [*result.failures, *unwritten], moments))
    return unwritten


def _receipt(review: Review, files: Sequence[Path]) -> str:
    return digest(review.fingerprint(), sorted(path.name for path in files))


def _reuse_clips(review: Review, name: str, folder: ResultFolder) -> bool:
    files, receipts = folder.own(file_names(name, CLIPS)), folder.own([f"{name}/{CLIPS_FOLDER}/{RECEIPT}"])
    if [path.read_text() for path in receipts] != [_receipt(review, files)]:
        return False
    for path in files + receipts:
        try:
            os.link(path, review.folder / path.name)
        except OSError:  # a memory card has no links
            shutil.copy(path, review.folder)
    return True


def _write_tables(recording: Recording, entries: Sequence[Entry], folder: Path) -> None:
    folder.mkdir()
    segments = recording.segments.round({"confidence": CONFIDENCE_DECIMALS})
    write_csv(folder / "counts.csv", _count_table(recording))
    if recording.events is not None:
        write_csv(folder / "events.csv", recording.events)
    write_csv(folder / "bursts.csv", recording.bursts)
    write_json(folder / "segments.json", _summary(recording, segments))
    job, extraction = recording.reading.job, recording.reading.extraction
    if job and extraction:
        write_text(folder / "segments.edl", edit_list(recording.name, entries, job.videos, extraction.starts.tolist()))
        write_text(folder / "chapters.txt", chapters(entries))
    write_csv(folder / "segments.csv", segments)


def _count_table(recording: Recording) -> pd.DataFrame:
    values = recording.counts.values
    is_whole = bool(np.all((values == values.round()) & (values < 2**53)))
    table = pd.DataFrame(values.astype(np.int64) if is_whole else values, columns=recording.counts.columns)
    table.insert(0, "time", (recording.counts.times + recording.offset).round(DECIMALS))
    return table


def _summary(recording: Recording, segments: pd.DataFrame) -> dict[str, Any]:
    def records(table: pd.DataFrame) -> list[dict[str, Any]]:
        rows = table.to_dict("records")
        if clock := recording.clock:
            for row in rows:
                row["start_clock"] = clock.at(row["start"]).isoformat(timespec="milliseconds")
                row["end_clock"] = clock.at(row["end"]).isoformat(timespec="milliseconds")
        return rows

    quick = skipped_in([recording])
    return {
        "name": recording.name,
        "inputs": [path.name for path in recording.paths],
        "active_seconds": round(recording.active_seconds, DECIMALS),
        **({"quick": quick._asdict()} if quick else {}),
        "segments": records(segments),
        "bursts": records(recording.bursts),
        **({} if recording.dismissed is None else {"dismissed": records(recording.dismissed)}),
    }
