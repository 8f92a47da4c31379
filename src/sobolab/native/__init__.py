"""JIT compilation, SIMD intrinsics, BLAS and LAPACK bindings, and threads."""

# By default, glibc unmaps temporary arrays of a few MB and faults them in again, which makes some
# calls three times slower. Freeing one untouched block raises its dynamic thresholds, so that it
# reuses blocks up to that size and retains at most twice as much. See mallopt(3).
bytes(31 * 2**20)
