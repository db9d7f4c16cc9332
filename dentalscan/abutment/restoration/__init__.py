"""What goes on an implant: a proposed crown, and a custom abutment under it."""
