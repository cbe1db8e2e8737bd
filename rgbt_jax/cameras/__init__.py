"""From a camera's files to an aligned pair of frames."""
