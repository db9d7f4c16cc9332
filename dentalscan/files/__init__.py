"""Writing files without losing any, and telling one scan's files from another's. Nothing here needs numpy."""
