"""One implant site: its random features, its surface, and its true dimensions."""
