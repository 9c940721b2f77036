"""The jit decorators and the data structures that kernels share."""
