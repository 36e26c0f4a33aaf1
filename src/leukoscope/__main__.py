"""``python -m leukoscope``."""

from leukoscope.cli import app

app(prog_name="leukoscope")
