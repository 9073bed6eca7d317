"""How every Numba kernel here is compiled."""

import numba

# Cached on disk, so that only the first run compiles; without the GIL, so that threads help.
kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
