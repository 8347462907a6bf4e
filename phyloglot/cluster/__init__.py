"""Starting or joining Ray, and running Ray Data, Train and Tune within what it has."""
