"""What a detector is: offsets, trees, symmetry, ID3 and the JSON file."""
