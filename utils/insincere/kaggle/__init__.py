"""To Kaggle and from it."""
