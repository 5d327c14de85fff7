"""A run that teaches the model is simulated like any other recipe."""

from app.demo.chamber import deposit as simulate

__all__ = ["simulate"]
