"""New samples under a run's frozen model."""
