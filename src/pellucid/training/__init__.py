"""What the estimators share: devices, networks, optimisers, neighbours and parameters."""
