"""Plain torch modules, their file format and the shipped weights."""
