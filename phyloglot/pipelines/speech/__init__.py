"""The speech stages: encoding, training, vectors, tagging and evaluation."""
