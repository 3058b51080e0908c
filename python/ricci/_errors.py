"""The exceptions that the extension raises."""


class Error(RuntimeError):
    """A refusal. The message gives the place, the facts and the way out."""

    __module__ = "ricci"


class InternalError(RuntimeError):
    """A broken invariant: a fault in Ricci, not in its input."""

    __module__ = "ricci"


# Refusals that Python's protocols must also recognise as one of their own exceptions.


class ArgumentTypeError(Error, TypeError):
    """A value of the wrong type."""


class IndexingError(Error, IndexError):
    """An index that a tensor does not have."""


class ArgumentValueError(Error, ValueError, IndexError):
    """A value or an axis that the array API standard has a function refuse."""


class ExportError(Error, BufferError):
    """A tensor that cannot be shared in the way asked for."""
