"""The stated bounds on one request."""

from pydantic import BaseModel, PositiveInt

from separatrix.errors import LimitExceeded


class Limits(BaseModel):
    max_body_bytes: PositiveInt = 256 * 2**20
    max_rows: PositiveInt = 5_000_000
    max_features: PositiveInt = 10_000
    max_sparse_features: PositiveInt = 10_000_000
    max_cells: PositiveInt = 100_000_000
    max_classes: PositiveInt = 1_000
    max_model_values: PositiveInt = 200_000_000
    max_epochs: PositiveInt = 1_000_000
    max_history_values: PositiveInt = 1_000_000
    max_grid_size: PositiveInt = 400
    max_resolution: PositiveInt = 1_000

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse `amount` of `what` (such as "rows") if it is past the named limit."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise LimitExceeded(
                f"The request has {amount:,} {what}, and the limit is {allowed:,}. Send fewer, "
                f"or start the server with a higher SEPARATRIX_{limit.upper()}.",
                limit=limit,
                allowed=allowed,
            )

    def reserve_dense(self, rows: int, features: int) -> None:
        """Check a matrix's shape and claim its memory. Call this before allocating it."""
        self.check("max_rows", rows, "rows")
        self.check("max_features", features, "features")
        self.reserve_cells(rows * features, "cells (rows × features)")

    def reserve_sparse(self, rows: int, features: int, entries: int) -> None:
        """As `reserve_dense`, for sparse points, which hold only their `entries`."""
        self.check("max_rows", rows, "rows")
        self.check("max_sparse_features", features, "sparse features")
        self.reserve_cells(entries, "entries (values that are not zero)")

    def reserve_cells(self, cells: int, what: str) -> None:
        """Check a number of values and claim their memory. Call this before allocating them."""
        self.check("max_cells", cells, what)
        self.claim_cells(cells)

    def claim_cells(self, cells: int) -> None:
        """Claim memory from a request's budget. Only the limits of a `Work` have one.

        It never waits: with no room it raises, and the work starts again when there is some.
        """


DEFAULT_LIMITS = Limits()
