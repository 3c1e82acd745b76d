"""Files: models, UAI problems and the commands' result folders."""
