"""Blocks of rows, in memory, mapped or on Dask, and the linear algebra done on them."""
