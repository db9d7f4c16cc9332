"""Training CrossTooth."""
