"""Pretrained encoders, for questions and pronouns alike. torch is imported through `backend` alone."""
