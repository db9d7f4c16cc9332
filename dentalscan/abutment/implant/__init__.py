"""The implant's position, with one module for each thing that can show it."""
