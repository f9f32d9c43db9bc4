"""The flight policies' features in tensor operations, which an export can trace. Needs PyTorch.

Training and the board use the kernels in the modules of the same names in `air`, which skip most of this
work. The two forms must give the same values, and `tests/air/test_tensors.py` holds them to that.
"""
