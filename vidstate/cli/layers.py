"""`vidstate layers`: divide a video or its point tracks into layers in depth order."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import vidstate as vs
from vidstate.cli.options import Fps, Output, Overwrite, RandomSeed, SamModel, WithSam
from vidstate.cli.regions import End, Start
from vidstate.cli.terminal import progress, say
from vidstate.io.files import write_csv, write_json, write_text
from vidstate.io.result_folder import ResultFolder, result_folder

if TYPE_CHECKING:
    from vidstate.video.objects.layers.layering import Layers


MASKS = ("masks/#.png",)
FILES = ("tracks.csv", "confidence.csv", "layers.json", "report.html")


def layers(
    source: Annotated[Path, Argument(metavar="INPUT", hidden=True)],
    output: Output,
    overwrite: Overwrite = False,
    count: Annotated[int | None, Option(metavar="N", help="The number of layers. [default: chosen]")] = None,
    start: Start = None,
    end: End = None,
    fps: Fps = None,
    method: Annotated[Literal["mrf", "spectral"], Option(help="Spectral is Brox and Malik's baseline.")] = "mrf",
    paper: Annotated[bool, Option("--paper", help="Use the energy as Lezama et al. published it.")] = False,
    sam: WithSam = False,
    sam_model: SamModel = None,
    seed: RandomSeed = 0,
) -> None:
    """Divide a video, or a file of point tracks, into layers in depth order.

    INPUT is a video, a folder of images, or a track file. Writes report.html, tracks.csv, confidence.csv,
    layers.json and, unless it is a track file, a PNG of each frame's layers in masks/.

    \b
    Example:
      vidstate layers clip.mp4 -o layers
    """
    from vidstate.io.mask_files import write_masks
    from vidstate.reports.layers import layers_report
    from vidstate.video.objects.excerpt import open_excerpt
    from vidstate.video.objects.tracks.track_files import is_track_file

    is_video = not is_track_file(source)
    with result_folder(output, MASKS * is_video + FILES, [source], overwrite) as out, progress("Layers") as show:
        if not is_video and _holds_masks_of_layers(out):
            out.retire(MASKS)
        result = vs.video.layers(  # tracking is about half of the work
            source,
            count=count,
            method=method,
            paper=paper,
            sam=sam_model or sam,
            start=start,
            end=end,
            fps=fps,
            seed=seed,
            progress=lambda share: show(share / 2),
        )
        write_csv(out.draft / "tracks.csv", result.table())
        _write_summaries(result, out.draft)
        if result.masks is not None:
            write_masks(result.masks, int(result.tracks.frames[0]), out.draft)
        video = open_excerpt(source, fps, start, end) if is_video else None
        write_text(out.draft / "report.html", layers_report(result, source.name, video))
    _sum_up(result, output)


def _holds_masks_of_layers(out: ResultFolder) -> bool:
    """Whether the earlier layers were a video's, and `propagate` has not put its own masks there since."""
    carried = out.path / "masks.json"
    return any(
        json.loads(summary.read_bytes()).get("background") is not None
        and not (carried.exists() and carried.stat().st_mtime_ns >= summary.stat().st_mtime_ns)
        for summary in out.own(["layers.json"])
    )


def _write_summaries(result: Layers, output: Path) -> None:
    import pandas as pd

    by_track = pd.DataFrame({"track": result.tracks.ids, "layer": result.layer, "confidence": result.confidence})
    write_csv(output / "confidence.csv", by_track, float_format="%.4f")
    summary = {
        "count": result.count,
        "background": result.background,
        "unordered": result.unordered,
        "occlusion": result.occlusion.round(1).tolist(),
        "energy": result.solution and result.solution.energy,
        "lower_bound": result.solution and result.solution.lower_bound,
    }
    write_json(output / "layers.json", summary)


def _sum_up(result: Layers, output: Path) -> None:
    from vidstate.inference.wording import counted

    say(f"{counted(len(result.tracks), 'track')} in {counted(result.count, 'layer')}; a higher layer is nearer.")
    if result.background:
        say(f"The still scene: layer{'s' * (len(result.background) > 1)} {', '.join(map(str, result.background))}.")
    if result.unordered:
        say("No occlusion orders layers " + "; ".join(f"{first} and {second}" for first, second in result.unordered))
    say(f"Report: {output / 'report.html'}")
