"""Pattern discovery and disentanglement."""
