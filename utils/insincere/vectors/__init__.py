"""Word vectors: file formats, other sources, backfill and coverage."""
