"""Benchmarks of the running product, on simulated labs."""
