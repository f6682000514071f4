"""Search for feature detectors and compile them to C."""
