"""`watch`: the messages of any number of sources, each as soon as it is known."""

from vidstate.video.activities.watching.session import watch

__all__ = ["watch"]
