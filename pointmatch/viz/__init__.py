"""Tables and pictures."""

COLOURINGS = ("colour", "height", "clicks", "class", "confidence", "truth", "error", "superpoint")
