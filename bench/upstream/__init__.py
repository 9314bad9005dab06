"""A paced stand-in for the model, far cheaper than the simulator, in two dialects."""
