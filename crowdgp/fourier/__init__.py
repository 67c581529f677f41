"""RFF and VFF. Equation numbers are those of Morales-Álvarez, Ruiz, Santos-Rodríguez, Molina and
Katsaggelos, "Scalable and Efficient Learning from Crowds with Gaussian Processes".

Read `equations` and `links`, then `inference` (Algorithm 1), then `models`. The rest makes
them fast. Every array that has a row for each item has the items first.
"""
