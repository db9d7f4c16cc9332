"""The networks, each defined once. Training adds only their losses."""
