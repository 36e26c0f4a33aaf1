"""The release number, and what every release says of itself."""

VERSION = "0.3.0"
DISCLAIMER = "For research and teaching, not diagnosis."
