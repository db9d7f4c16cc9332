"""Scoring and calibrating segmentation weights."""
