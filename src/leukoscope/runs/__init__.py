"""The run folder: its store, tables and report."""
