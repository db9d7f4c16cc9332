"""Scans and results as MRML nodes. Nothing here needs Qt or the application."""
