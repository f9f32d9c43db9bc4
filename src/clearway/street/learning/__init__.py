"""The neural networks of `street`, and the recipes that train them. Needs PyTorch."""
