"""TSV, CSV and xlsx tables: reading rows, detecting headers and columns, and editing a column."""
