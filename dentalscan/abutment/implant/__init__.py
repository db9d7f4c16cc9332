"""Finding implants in a scan, and fixing their positions."""
