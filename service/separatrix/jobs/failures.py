"""The ways in which a fit can fail that have nothing to do with its data."""

from separatrix.errors import QueueFull, TimeLimitExceeded, WorkerLost


def worker_lost() -> WorkerLost:
    return WorkerLost(
        "The process that ran the fit died on every attempt, most likely for lack of memory. "
        "Send fewer rows, or give the server more memory."
    )


def out_of_time(seconds: float) -> TimeLimitExceeded:
    return TimeLimitExceeded(
        f"The fit was stopped at the time limit of {seconds:g} seconds. Scale the columns, lower "
        "C or send fewer rows, or start the server with a higher SEPARATRIX_MAX_FIT_SECONDS."
    )


def queue_full(allowed: int) -> QueueFull:
    return QueueFull(
        f"The queue of long fits is full, at {allowed:,}. Try again later, or start the server "
        "with a higher SEPARATRIX_MAX_QUEUED_JOBS."
    )
