# Cython's support for typed arrays, which the kernels share; nothing here is called from Python.
