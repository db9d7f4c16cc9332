"""Stock abutments: the catalogue, the clinical rules, their checks and the ranking."""
