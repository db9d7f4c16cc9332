"""Changes that a person makes to a segmentation."""
