"""RFF and VFF: Gaussian processes for crowds with Fourier features."""
