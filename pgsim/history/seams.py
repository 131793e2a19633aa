"""What each policy setting takes, so that a wrong one is named now and not in mid-statement."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pgsim.arguments import BadArgument, wrong
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.replacement import Policy
from pgsim.engine.rings import RingPolicy
from pgsim.engine.scans import SeqScan
from pgsim.engine.sync_scans import ScanPolicy

# The class of the policy, and what the engine calls the setting with.
SEAMS: dict[str, tuple[type | None, tuple[str, ...]]] = {
    "replacement_policy": (Policy, ("pool",)),
    "ring_policy": (RingPolicy, ("pool",)),
    "scan_policy": (ScanPolicy, ("pool",)),
    "free_space_policy": (FreeSpaceMap, ("name",)),
    "seq_scan_policy": (SeqScan, ("table", "session")),
    "page_policy": (HeapPage, ("table", "settings")),
    "placement_policy": (None, ("table", "row", "session")),
}


def fitted(setting: str, policy: Any, called: str = "") -> Any:
    """The policy, ready for that setting, which the student may know by another name."""
    (base, arguments), name = SEAMS[setting], called or setting
    call = f"({', '.join(arguments)})"
    wanted = f"a subclass of {base.__name__}" if base else f"a function of {call}"
    maker: Any = policy.func if isinstance(policy, partial) else policy
    is_class = isinstance(maker, type)
    if not callable(policy) or (is_class and not (base and _acts_as(maker, base))):
        if is_class:
            raise BadArgument(f"{name} must be {wanted}, not the class {maker.__name__}")
        raise wrong(name, f"{wanted} or None", policy)
    try:
        inspect.signature(policy).bind(*arguments)
    except (TypeError, ValueError) as error:
        advice = " functools.partial can supply more." * ("missing" in str(error))
        raise BadArgument(
            f"{name} is called with {call}, and for this one: {error}.{advice}"
        ) from None
    return _Checked(name, base, policy) if base and not is_class else policy


def _acts_as(kind: type, base: type) -> bool:
    return all(hasattr(kind, method) for method in vars(base) if not method.startswith("_"))


@dataclass(frozen=True)
class _Checked:
    """What a function makes can be known only by calling it."""

    name: str
    base: type
    make: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        made = self.make(*arguments)
        if not _acts_as(type(made), self.base):
            raise wrong(f"what {self.name} returns", f"a {self.base.__name__}", made)
        return made
