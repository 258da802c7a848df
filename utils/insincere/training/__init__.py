"""Batches, schedules, and the loops that train and score a network."""
