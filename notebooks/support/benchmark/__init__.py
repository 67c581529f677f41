"""What `benchmark.ipynb` measures, and how."""
