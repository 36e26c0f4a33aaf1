"""Fitting JO-LCNN."""
