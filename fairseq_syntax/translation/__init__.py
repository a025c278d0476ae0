"""Translation of plain-text segments: script conversion, placeholders, search and repair."""
