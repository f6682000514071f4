"""From a tree to a circuit to C text."""
