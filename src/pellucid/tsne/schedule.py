"""The perplexities to step through, and the rows that each step needs."""

from math import ceil

from pellucid.errors import InputError

# Up to here, every step is run on all rows, as the method was described.
LITERAL_ROWS = 2500
LEAST_SAMPLE = 1024
SAMPLED_PERPLEXITY = 32
# A sample may also have as many pairs of neighbours as all rows have at this perplexity.
SAMPLED_WORK = 8
NEIGHBORS_PER_PERPLEXITY = 3


def stepping(
    n_rows: int, perplexity: float, step_iter: int, max_iter: int
) -> list[tuple[float, int]]:
    """Return (perplexity, iterations) for each run, with the target's last."""
    powers = [2**at for at in range(max(n_rows // 2, 1).bit_length())][::-1]
    steps = [power for power in powers if power > perplexity] if step_iter else []
    if not steps:
        return [(perplexity, max_iter)]
    if step_iter >= max_iter:
        raise InputError(
            f"step_iter is {step_iter:,}, which leaves none of max_iter, {max_iter:,}, for the "
            "final run; lower step_iter or raise max_iter"
        )
    each = step_iter // len(steps)
    return [*((step, each) for step in steps if each), (perplexity, max_iter - step_iter)]


def final_iterations(n_rows: int) -> int:
    """Return a budget for the final run. A larger map takes longer to spread out."""
    return min(600, max(400, 50 * round(8 * (n_rows / 10_000) ** 0.25)))


def rows_for(step: float, n_rows: int, target: float) -> int:
    """Return how many rows a run needs. A perplexity p on N rows is like p m / N on m of them."""
    if n_rows <= LITERAL_ROWS:
        return n_rows
    share = max(max(target, SAMPLED_PERPLEXITY) / step, (SAMPLED_WORK / step) ** 0.5)
    return min(n_rows, max(LEAST_SAMPLE, ceil(n_rows * share)))


def neighbors_for(perplexity: float, n_rows: int) -> int:
    """Return how many neighbours hold nearly all of a row's affinity."""
    return min(n_rows - 1, ceil(NEIGHBORS_PER_PERPLEXITY * perplexity))
