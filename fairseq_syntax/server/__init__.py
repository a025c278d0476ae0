"""An HTTP server that keeps models loaded and implements the LibreTranslate API."""
