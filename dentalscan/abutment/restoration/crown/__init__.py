"""A crown for a missing tooth, from a statistical model of the teeth and of how they stand in an arch."""
