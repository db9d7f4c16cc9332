"""Labelled implant sites: a clinic's records, or simulated ones."""
