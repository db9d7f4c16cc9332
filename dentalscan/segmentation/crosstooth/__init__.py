"""The networks and their inputs, each defined once. Training adds only their losses."""
