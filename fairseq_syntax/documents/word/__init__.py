"""Word docx documents. Only the archive parts that change are serialized again."""
