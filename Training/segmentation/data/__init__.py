"""Labelled jaws: reading, checking, varying and caching them."""
