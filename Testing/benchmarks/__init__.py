"""Time and memory of every feature through every interface: `python -m Testing.benchmarks --help`."""
