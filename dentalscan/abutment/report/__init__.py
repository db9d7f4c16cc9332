"""A design as a JSON record and as a report."""
