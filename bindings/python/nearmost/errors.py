"""One exception class for each error code. Each is also the built-in that fits it."""

from typing import NamedTuple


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


class Failure(NamedTuple):
    """One item of a batch that was not applied."""

    row: int
    code: str
    message: str


class BatchError(Error, ValueError):
    """Some items of a write failed. The others were applied, and `count` is what the call would
    have returned for them. `code` is that of the first failure."""

    def __init__(self, operation: str, count: int, failures: list[Failure]) -> None:
        super().__init__(operation, count, failures)
        self.count = count
        self.failures = failures
        self.code = failures[0].code

    def __str__(self) -> str:
        shown = "; ".join(failure.message for failure in self.failures[:3])
        more = "; ..." if len(self.failures) > 3 else ""
        counts = f"{len(self.failures)} failed and {self.count} applied"
        return f"{self.args[0]}: {counts}: {shown}{more}"
