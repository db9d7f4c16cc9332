"""Learning the shapes of crowns, and how they stand in an arch."""
