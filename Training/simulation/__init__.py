"""What implant patients' scans hold and public data does not, built on labelled jaws."""
