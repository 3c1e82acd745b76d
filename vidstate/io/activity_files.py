"""The files that `vidstate activity` writes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vidstate.io.activity_clips import FOLDER, OUR_FILES, ClipTask, make_clips
from vidstate.io.files import prepare_folder, write_csv, write_json, write_text
from vidstate.io.model_files import save
from vidstate.reports.activity import activity_report
from vidstate.video.activities.failures import blame
from vidstate.video.activities.pipeline import Activity, Progress
from vidstate.video.activities.recording import DECIMALS, Recording
from vidstate.video.activities.review.entries import Entry, list_entries, plan_review
from vidstate.video.activities.review.exports import chapters, edit_list
from vidstate.video.activities.workers.dispatch import Workers
from vidstate.video.activities.workers.tasks import Advance

TABLES = ("segments.csv", "bursts.csv", "counts.csv", "events.csv")
CONFIDENCE_DECIMALS = 4


def write_results(
    result: Activity,
    output: Path,
    clips: str,
    padding: float,
    workers: Workers,
    progress: Progress = lambda stage, share: None,
) -> list[Exception]:
    """Write the scene, each recording's folder and the report. Returns the errors of the folders left unfinished."""
    _spare_inputs(result.recordings, output)
    save(result.scene, output / "scene.vidstate")
    unwritten = _write_folders(result, output, clips, padding, workers, partial(progress, "Clips"))
    progress("Report", 0.0)
    write_text(output / "report.html", activity_report(result, output, [*result.failures, *unwritten]))
    return unwritten


def _write_folders(
    result: Activity, output: Path, clips: str, padding: float, workers: Workers, advance: Advance
) -> list[Exception]:
    failures, tasks = [], []
    for recording in result.recordings:
        folder, entries = output / recording.name, list_entries(recording)
        try:
            _write_tables(recording, entries, folder)
        except (ValueError, OSError) as error:
            failures.append(error)
            continue
        if review := plan_review(recording, entries, clips, padding):
            tasks.append(ClipTask(review, (folder / FOLDER).absolute()))
    tasks = [task for task in tasks if not task.is_done()]
    with workers.run(make_clips, tasks, [task.review.job.seconds for task in tasks], advance) as finished:
        return failures + [blame(str(tasks[index].folder), error) for index, error in finished if error]


def _spare_inputs(recordings: Sequence[Recording], output: Path) -> None:
    folders = {(output / recording.name).resolve() for recording in recordings}
    for path in (path.resolve() for recording in recordings for path in recording.paths):
        is_table = path.parent in folders and path.name.lower() in TABLES
        is_clip = path.parent.parent in folders and path.parent.name == FOLDER and OUR_FILES.fullmatch(path.name)
        if is_table or is_clip:
            raise ValueError(f"the results would overwrite the input {path}; choose another folder for them")


def _write_tables(recording: Recording, entries: Sequence[Entry], folder: Path) -> None:
    prepare_folder(folder)
    segments = recording.segments.round({"confidence": CONFIDENCE_DECIMALS})
    write_csv(folder / "counts.csv", _count_table(recording))
    if recording.events is not None:
        write_csv(folder / "events.csv", recording.events)
    else:
        (folder / "events.csv").unlink(missing_ok=True)  # an earlier run's, which these counts did not come from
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

    return {
        "name": recording.name,
        "inputs": [path.name for path in recording.paths],
        "active_seconds": round(recording.active_seconds, DECIMALS),
        "segments": records(segments),
        "bursts": records(recording.bursts),
    }
