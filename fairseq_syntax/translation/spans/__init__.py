"""Protected spans: the literals and quantities that a translation must contain exactly once."""
