"""Small records that the fast solver keeps in the workspace."""

from dataclasses import dataclass


@dataclass
class Plan:
    """How many related solves will follow this one."""

    solves_ahead: int = 0
