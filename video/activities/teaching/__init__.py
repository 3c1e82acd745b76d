"""From a reviewer's labels to a scene that names its activities."""
