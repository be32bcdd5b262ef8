"""Run a schedule: the steps on growing samples, then the final run on all rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pellucid.training.neighbor_search import nearest_neighbors
from pellucid.tsne.affinities import conditional, joint
from pellucid.tsne.optimising import CALM, Divergence, Run
from pellucid.tsne.schedule import neighbors_for, rows_for

N_PROBES = 8
EXAGGERATED_SHARE = 0.1
JOINING_NEIGHBORS = 3
JITTER = 0.01
N_TRIALS, TRIAL_ROWS, TRIAL_ITERATIONS = 16, 512, 60
Graph = tuple[Tensor, Tensor]


@dataclass
class Fit:
    """`points` are in random order, so any first few are a sample. `graph` is of all of them."""

    points: Tensor
    graph: Graph | None
    n_axes: int
    optimizer: str
    generator: torch.Generator

    def __call__(
        self,
        start: Tensor,
        schedule: list[tuple[float, int]],
        early: float,
        late: float,
        tol: float,
    ) -> tuple[Tensor, float, int]:
        """Return the map, its divergence, and the iterations that were run.

        `early` and `late` are the exaggerations of the final run.
        """
        n_rows, target = len(self.points), schedule[-1][0]
        y, n_done = start[: rows_for(schedule[0][0], n_rows, target)].T.contiguous(), 0
        for at, (perplexity, n_iter) in enumerate(schedule, start=1):
            divergence, neighbors = self._on_sample(
                rows_for(perplexity, n_rows, target), perplexity
            )
            y = self._grown(y, neighbors)
            runs = [Run(divergence, n_iter, pace=CALM)]
            if at == len(schedule):
                # On a small map, the parts of a cluster that the steps have cut can pass others.
                y = y / y.std().clamp(min=1)
                n_early = int(EXAGGERATED_SHARE * n_iter) if early != late else 0
                runs = [
                    Run(divergence, n_early, early),
                    Run(divergence, n_iter - n_early, late, tol),
                ]
            for run in runs:
                y = run.descend(y) if self.optimizer == "gd" else run.lbfgs(y)
                n_done += run.n_done
        return y.T.contiguous(), float(divergence(y)[1]), n_done

    def best_of(self, perplexity: float, spread: float) -> Tensor:
        """Return the best of some random starts, each tried briefly on a few rows.

        Even at the largest perplexity, clusters can settle in the wrong order, and stay in it.
        """
        size = min(len(self.points), TRIAL_ROWS)
        divergence = self._on_sample(size, perplexity)[0]
        starts = spread * torch.randn(N_TRIALS, self.n_axes, size, generator=self.generator)
        tried = (
            Run(divergence, TRIAL_ITERATIONS, pace=CALM).descend(y.to(self.points.device))
            for y in starts
        )
        return min(tried, key=lambda y: float(divergence(y)[1])).T

    def _on_sample(self, size: int, perplexity: float) -> tuple[Divergence, Tensor]:
        """Return the cost and the neighbours of the first rows, at their share of a perplexity."""
        own = perplexity * size / len(self.points)
        squared, neighbors = self._graph(size, neighbors_for(own, size))
        return Divergence(joint(conditional(squared, own), neighbors), squared.device), neighbors

    def _graph(self, size: int, k: int) -> Graph:
        """Perplexities fall, so the first search among all rows serves the later runs too."""
        is_whole = size == len(self.points)
        graph = self.graph if is_whole else None
        graph = graph or nearest_neighbors(
            self.points[:size], k, self.generator, max(N_PROBES, k // 32)
        )
        if is_whole:
            self.graph = graph
        return graph[0][:, :k], graph[1][:, :k]

    def _grown(self, y: Tensor, neighbors: Tensor) -> Tensor:
        """Add the sample's new rows, each at the median place of its nearest mapped ones."""
        n_mapped = y.shape[1]
        if not len(near := neighbors[n_mapped:]):
            return y
        mapped_first = (near >= n_mapped).to(torch.uint8).argsort(dim=1, stable=True)
        near = near.gather(1, mapped_first[:, :JOINING_NEIGHBORS])
        new = y[:, near % n_mapped].median(dim=2).values
        noise = torch.randn(new.shape, generator=self.generator).to(y.device)
        return torch.cat([y, new + JITTER * y.std().clamp(max=1) * noise], dim=1)
