"""Sizes past which input is refused, before it is expanded in memory."""

from vestige.core.errors import InputError

MAX_BYTES = 1 << 30
MAX_WORKBOOK_BYTES = 1 << 28
MAX_WORKBOOK_CELLS = 10_000_000
MAX_OPTIONS_BYTES = 1 << 20
MAX_VALUES = 250_000_000
MAX_ROWS = 25_000_000
MAX_COLUMNS = 5_000
MAX_FILES = 20_000
MAX_STEPS = 100_000


def check_size(what: str, found: float, limit: int, unit: str, remedy: str = "") -> None:
    if found > limit:
        raise InputError(
            f"{what} has at least {found:,.0f} {unit}, and the limit is {limit:,}. "
            + (remedy or "Split it into several deliveries.")
        )
