"""FDI numbers, the other notations, and the dental arch."""
