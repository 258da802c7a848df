"""A Keras network as a member."""

from insincere.learners.network.learner import Network
from insincere.learners.network.predictor import NetworkPredictor

__all__ = ["Network", "NetworkPredictor"]
