"""Implant abutments: the site, the implant's pose, measurement, stock parts, SSA3D and the report."""
