"""What a user can give to fix an implant's position, with one module for each."""
