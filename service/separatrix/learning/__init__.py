"""Arrays in, model out. Nothing here knows of HTTP, files or storage."""
