"""Layers and architectures, as pure builders. Keras is imported through `backend` alone."""
