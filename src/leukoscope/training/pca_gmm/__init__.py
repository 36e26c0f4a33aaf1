"""Fitting PCA-GMM."""
