"""A custom abutment under a crown, and a healing abutment of the same profile."""
