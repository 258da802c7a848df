"""The stages in order, the run folder and the saved model."""
