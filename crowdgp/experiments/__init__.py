"""What the Snakefile and the notebooks share. Nothing else in the package imports it."""
