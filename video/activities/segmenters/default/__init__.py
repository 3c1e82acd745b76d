"""The default segmenter: active or idle, then kinds of activity."""
