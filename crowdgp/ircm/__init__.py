"""Iterative re-weighted consensus maximisation."""
