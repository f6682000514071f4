"""Corners in images: detection, ground truth, repeatability and the costs of a search."""
