"""Training. The only package that imports PyTorch (the ``train`` extra)."""
