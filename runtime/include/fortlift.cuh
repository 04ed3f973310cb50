// All that generated kernels use.
