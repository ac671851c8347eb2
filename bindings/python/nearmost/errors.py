"""One exception class for each error code. Each is also the built-in that fits it."""


class Error(Exception):
    """Any failure of the library. `code` names its kind."""

    code: str


class NotFoundError(Error, FileNotFoundError):
    code = "not_found"


class AlreadyExistsError(Error, FileExistsError):
    code = "already_exists"


class InvalidArgumentError(Error, ValueError):
    code = "invalid_argument"


class PermissionDeniedError(Error, PermissionError):
    code = "permission_denied"


class FailedPreconditionError(Error, RuntimeError):
    code = "failed_precondition"


class ResourceExhaustedError(Error, OSError):
    code = "resource_exhausted"


class UnavailableError(Error, OSError):
    code = "unavailable"


class NotSupportedError(Error, NotImplementedError):
    code = "not_supported"


class DataLossError(Error, OSError):
    code = "data_loss"


class CancelledError(Error, RuntimeError):
    code = "cancelled"


class InternalError(Error, RuntimeError):
    code = "internal"


BY_CODE: dict[str, type[Error]] = {kind.code: kind for kind in Error.__subclasses__()}
