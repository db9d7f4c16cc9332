"""The gap in the arch, its neighbours and its antagonist."""
