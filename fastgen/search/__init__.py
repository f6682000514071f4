"""Simulated annealing of detectors. It is handed a cost, and knows no images or events."""
