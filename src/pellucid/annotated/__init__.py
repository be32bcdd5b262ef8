"""A fitted map inside an AnnData, as `tl`, `pl` and the explorer use it."""
