"""The one way in which a kernel is compiled: cached on disk, and free to run in threads."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """The function as numba compiles it, on its first call."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
