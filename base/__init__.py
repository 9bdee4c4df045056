"""What every part needs, once: errors, files, limits, compiling and workers."""
