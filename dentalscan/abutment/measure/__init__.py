"""The mucosal rim, and the spaces and angles at a site."""
