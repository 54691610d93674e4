"""An NVIDIA GPU as a `Device`, through CuPy and cuBLAS."""
