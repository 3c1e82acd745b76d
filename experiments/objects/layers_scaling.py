"""How the time and memory of `layers` grow with the number of tracks. Compilation is excluded.

./run python -m experiments.objects.layers_scaling
"""

import resource
import time

import vidstate as vs

SPACINGS = (4.64, 1.475)  # pixels between exact tracks, for about 5,000 and 50,000 of them; the smaller job goes first


def main() -> None:
    for spacing in SPACINGS:
        tracks, _ = vs.video.PassingScene().exact_tracks(spacing)
        vs.video.layers(tracks)
        began = time.process_time()
        result = vs.video.layers(tracks)
        seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{len(tracks):,} tracks: {result.count} layers, {seconds:.1f} CPU-s, the process's peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
