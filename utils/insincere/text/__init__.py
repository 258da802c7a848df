"""Texts to tokens and part-of-speech tags."""
