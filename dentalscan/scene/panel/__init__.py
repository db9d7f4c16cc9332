"""What the two modules' panels and views are built from."""
