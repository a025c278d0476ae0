"""HTML reports. Each is a self-contained file that works offline."""
