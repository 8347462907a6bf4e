"""The Siamese cognate detector of Rama (2016)."""
