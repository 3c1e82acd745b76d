from . import video as video
