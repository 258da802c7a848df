"""Bytes on disk: archives, whole files, packed dataclasses and the keyed store."""
