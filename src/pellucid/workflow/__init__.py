"""What the rules and the command share: settings, resources, and the way a step is run."""
