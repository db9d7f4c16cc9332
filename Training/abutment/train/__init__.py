"""Training SSA3D."""
