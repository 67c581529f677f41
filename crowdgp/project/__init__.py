"""A user's job, from files to outputs."""
