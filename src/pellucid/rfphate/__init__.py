"""RF-PHATE: a supervised map from a random forest's proximities."""
