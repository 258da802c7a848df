"""Splits, the gate, members, their blend and its threshold."""
