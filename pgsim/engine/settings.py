"""The layout constants, and a switch for each mechanism. The defaults are PostgreSQL 15.

Older releases are other values of the same fields: see `pgsim.history.eras`. Rules that can be
replaced whole are in `setup`.
"""

import reprlib
from dataclasses import dataclass, fields

PAGE_SIZE = 8192
LINE_POINTER = 4


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    # Layout, in bytes.
    maxalign: int = 8
    page_header: int = 24
    tuple_header: int = 23
    short_varlena: bool = True  # a 1-byte length word on short strings
    toast_tuples_per_page: int = 4  # TOAST steps in where fewer would fit
    wal_format: int = 15  # the era whose records the log has

    # Mechanisms. None of them may change which rows a query finds, only their order.
    hint_bits: bool = True
    hot: bool = True
    pruning: bool = True  # by ordinary queries; VACUUM always cleans up
    killed_entries: bool = True
    deletion_before_split: bool = True
    bottom_up_deletion: bool = True
    deduplication: bool = True
    visibility_map: bool = True
    index_only_scans: bool = True
    tid_range_scans: bool = True
    vacuum_index_bypass: bool = True
    vacuum_skips_pinned_pages: bool = True
    rings: bool = True
    synchronize_seqscans: bool = True

    # Without these, a crash can lose something.
    full_page_writes: bool = True
    synchronous_commit: bool = True
    write_ahead_rule: bool = True
    wal_writer_delay: int = 200  # commits that may wait for a flush, since there is no clock

    # In pages.
    shared_buffers: int = 16384
    wal_buffers: int = 512
    max_wal_size: int = 0  # of the log from one checkpoint to the next. 0: none comes unasked
    scan_ring: int = 32
    vacuum_ring: int = 32
    load_ring: int = 2048
    sync_scan_report_interval: int = 16
    analyze_sample_pages: int = 30_000

    # Off unless asked for, so that nothing happens behind a student's back.
    autovacuum: bool = False
    autovacuum_naptime: int = 1000  # writing transactions, since there is no clock
    autovacuum_pages_per_transaction: float = float("inf")
    autovacuum_max_workers: int = 3
    autovacuum_vacuum_threshold: int = 50
    autovacuum_vacuum_scale_factor: float = 0.2
    autovacuum_vacuum_insert_threshold: int = 1000  # -1: inserts never call for a vacuum
    autovacuum_analyze_threshold: int = 50  # -1: it never analyzes
    autovacuum_analyze_scale_factor: float = 0.1

    def __post_init__(self) -> None:
        for field in fields(Settings):
            value = getattr(self, field.name)
            if field.type is bool:
                if not isinstance(value, bool):
                    raise TypeError(f"{field.name} must be True or False, not {shown(value)}")
                continue
            accepted = (int, float) if field.type is float else (int,)
            if isinstance(value, bool) or not isinstance(value, accepted):
                kind = "a number" if field.type is float else "a whole number"
                raise TypeError(f"{field.name} must be {kind}, not {shown(value)}")
            low, high = _LIMITS[field.name]
            if not low <= value <= high:
                raise ValueError(f"{field.name} must be from {low} to {high}, not {shown(value)}")
        if self.maxalign not in (4, 8):
            raise ValueError(f"maxalign must be 4 or 8, not {self.maxalign!r}")
        if self.wal_format not in (2002, 2007, 15):
            raise ValueError(f"wal_format must be 2002, 2007 or 15, not {self.wal_format!r}")

    def align(self, size: int) -> int:
        """Round up to the machine's alignment: PostgreSQL's MAXALIGN."""
        return (size + self.maxalign - 1) & -self.maxalign


def shown(value: object) -> str:
    """Short, and on one line."""
    return " ".join(reprlib.repr(value).split())


_LIMITS: dict[str, tuple[float, float]] = {
    "maxalign": (4, 8),
    "page_header": (8, 64),
    "tuple_header": (8, 64),
    "toast_tuples_per_page": (1, 128),
    "shared_buffers": (16, 2**30),
    "wal_format": (15, 2007),
    "wal_buffers": (4, 2**18),
    "wal_writer_delay": (1, 10_000),
    "max_wal_size": (0, 2**30),
    "scan_ring": (1, 2**20),
    "vacuum_ring": (1, 2**20),
    "load_ring": (1, 2**20),
    "sync_scan_report_interval": (1, 2**30),
    "analyze_sample_pages": (1, 2**31),
    "autovacuum_analyze_threshold": (-1, 2**31),
    "autovacuum_analyze_scale_factor": (0, 100),
    "autovacuum_naptime": (1, 2**31),
    "autovacuum_pages_per_transaction": (0.001, float("inf")),
    "autovacuum_max_workers": (1, 64),
    "autovacuum_vacuum_threshold": (0, 2**31),
    "autovacuum_vacuum_scale_factor": (0, 100),
    "autovacuum_vacuum_insert_threshold": (-1, 2**31),
}
