"""The default segmenter: one chain of rests, bursts, and visits of several kinds."""
