"""Marker panels: choosing them, scoring them on unseen donors, and testing that score."""
