"""The labelling page: a server on loopback, and the table that it edits."""
