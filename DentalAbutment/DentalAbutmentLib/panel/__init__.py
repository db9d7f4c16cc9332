"""The module's panel, and what it does to the views. Only this part needs Qt."""
