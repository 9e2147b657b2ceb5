"""The recognisers, behind one protocol. No other package knows which engine is which."""

from hubbub.engines.protocol import Engine
from hubbub.engines.registry import advice, available_engine, default_engine, open_engine, separator_for

__all__ = ["Engine", "advice", "available_engine", "default_engine", "open_engine", "separator_for"]
