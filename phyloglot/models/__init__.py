"""The networks and detectors, with their training loops. Nothing here knows Ray."""
