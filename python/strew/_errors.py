"""Errors for which the manual promises one type and NumPy raises another. Either catches them."""


class IndexValueError(IndexError, ValueError):
    """A value that `bincount` has no bin for."""


class TypeValueError(TypeError, ValueError):
    """A `bins` or `range` of the wrong kind."""
