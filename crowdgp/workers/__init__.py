"""Models of who says what."""
