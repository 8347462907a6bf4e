"""The cognate stages: search, training, evaluation and detection."""
