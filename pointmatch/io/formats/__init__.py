"""A `Source` for each format of scan, and the parsers that they share."""
