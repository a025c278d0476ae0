"""Text extraction from HTML, Word, tables and other documents, and writing the results back."""
