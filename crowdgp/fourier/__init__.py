"""RFF, VFF and SVGPCR. Equation numbers are those of Morales-Álvarez, Ruiz, Santos-Rodríguez,
Molina and Katsaggelos, "Scalable and Efficient Learning from Crowds with Gaussian Processes".

Read `equations` and `links`, then `inference` (Algorithm 1), then `models`. `inducing` and
`held_out` go beyond the paper, and the rest makes it fast. Every array that has a row for each item
has the items first.
"""
