"""The types, labels and errors that every other package shares."""
