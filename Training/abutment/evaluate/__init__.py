"""Scoring SSA3D."""
