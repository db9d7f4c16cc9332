"""The steps from the networks' outputs to numbered teeth."""
