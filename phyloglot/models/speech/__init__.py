"""The language classifier."""
