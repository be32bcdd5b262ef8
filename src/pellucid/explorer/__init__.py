"""The explorer: a page on this machine that explains any rows of a result, and starts new runs."""
