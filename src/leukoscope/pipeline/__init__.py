"""From images to cells."""
