"""The stages of a study, wired onto Ray."""
