"""Training and evaluation of the tooth segmentation networks."""
