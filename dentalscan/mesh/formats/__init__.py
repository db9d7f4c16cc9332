"""One module for each file format. Their errors name the cause; `reading` adds the file."""
