"""The public classes, `Translator` and `Converter`, which accept lines and documents."""
