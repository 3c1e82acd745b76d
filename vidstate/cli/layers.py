"""`vidstate layers`: group point tracks into layers in depth order."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import vidstate as vs
from vidstate.cli.terminal import progress, say
from vidstate.io.files import prepare_folder, write_csv, write_json, write_text

if TYPE_CHECKING:
    from vidstate.video.objects.layers.layering import Layers


def layers(
    source: Annotated[Path, Argument(metavar="INPUT", help="A video, a folder of images, or a track file.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the results.")],
    count: Annotated[int | None, Option(help="The number of layers. [default: chosen]")] = None,
    method: Annotated[Literal["mrf", "spectral"], Option(help="Spectral is Brox and Malik's baseline.")] = "mrf",
    paper: Annotated[bool, Option("--paper", help="Use the energy as Lezama et al. published it.")] = False,
    fps: Annotated[float | None, Option(help="The rate of images or of an untimed stream. [default: 25]")] = None,
    seed: Annotated[int, Option(min=0, help="For the random samples of tracks.")] = 0,
) -> None:
    """Group the point tracks of a video or a track file into layers in depth order."""
    from vidstate.reports.layers import layers_report
    from vidstate.video.media.frames import open_video
    from vidstate.video.objects.tracks.track_files import is_track_file
    from vidstate.video.scoring.layer_scores import TRACKS_FILE

    prepare_folder(output)
    if (output / TRACKS_FILE).exists() and source.exists() and source.samefile(output / TRACKS_FILE):
        raise ValueError(f"the results would replace the input, {source}; choose another folder")
    with progress() as bar:
        task = bar.add_task("Layers", total=None)

        def show(share: float) -> None:
            bar.update(task, total=2, completed=share)  # tracking is about half of the work

        result = vs.video.layers(source, count=count, method=method, paper=paper, fps=fps, seed=seed, progress=show)
        write_csv(output / TRACKS_FILE, result.table())
        _write_summaries(result, output)
        video = None if is_track_file(source) else open_video(source, fps)
        write_text(output / "report.html", layers_report(result, source.name, video))
    _sum_up(result, output)


def _write_summaries(result: Layers, output: Path) -> None:
    import pandas as pd

    by_track = pd.DataFrame({"track": result.tracks.ids, "layer": result.layer, "confidence": result.confidence})
    write_csv(output / "confidence.csv", by_track, float_format="%.4f")
    summary = {
        "count": result.count,
        "unordered": result.unordered,
        "occlusion": result.occlusion.round(1).tolist(),
        "energy": result.solution and result.solution.energy,
        "lower_bound": result.solution and result.solution.lower_bound,
    }
    write_json(output / "layers.json", summary)


def _sum_up(result: Layers, output: Path) -> None:
    from vidstate.inference.wording import counted

    say(f"{counted(len(result.tracks), 'track')} in {counted(result.count, 'layer')}; a higher layer is nearer.")
    if result.unordered:
        say("No occlusion orders layers " + "; ".join(f"{first} and {second}" for first, second in result.unordered))
    say(f"Report: {output / 'report.html'}")
