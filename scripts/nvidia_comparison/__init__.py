"""The modules of scripts/compare_nvidia.py."""


class ComparisonError(Exception):
    """A measurement could not be made."""
