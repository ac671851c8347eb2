"""The data sets and their ground truth."""
