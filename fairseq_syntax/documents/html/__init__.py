"""HTML pages, read by a parser that implements the WHATWG standard."""
