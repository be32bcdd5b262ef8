"""t-SNE with perplexity stepping."""
