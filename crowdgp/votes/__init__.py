"""The table of votes, and the known answers."""
