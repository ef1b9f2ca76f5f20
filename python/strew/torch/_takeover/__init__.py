"""Runs PyTorch's own accumulating ops on Strew, by replacing their CPU and CUDA kernels.

A stand-in takes the arguments of an ATen op. It returns the result, or else a string that says why
it leaves the call to PyTorch, and then it has written nothing. It takes only calls that are plainly
valid, so every error is PyTorch's own. It runs beneath autograd, autocast and any modes.
"""
