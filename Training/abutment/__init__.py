"""Training and evaluation of SSA3D."""
