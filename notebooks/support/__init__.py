"""What the Snakefile and the notebooks share. It is no part of the installed package."""
