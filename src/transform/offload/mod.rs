//! Turns compute regions and CUDA Fortran procedures into kernels and launches.
