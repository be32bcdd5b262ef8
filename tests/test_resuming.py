"""A loop that is killed and started again gives what one that never stopped does."""

from itertools import count

import numpy as np
import pytest
from studies import scored
from support import proteins

from pellucid import RFPHATE, EVNet, SteppedTSNE
from pellucid.storage import resuming
from pellucid.storage.checkpoints import kept_in

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = (RNG.normal(size=(90, 12)) + 3 * np.eye(3, 12)[Y]).astype(np.float32)
FITS = {
    "evnet": lambda device: EVNet(steps=60, random_state=0, device=device).fit_transform(X),
    "gate": lambda device: EVNet(2, 4, steps=30, random_state=0, device=device).fit_transform(X),
    "paper": lambda device: EVNet(
        2, 4, architecture="paper", steps=30, random_state=0, device=device
    ).fit_transform(X),
    "autoencoder": lambda device: (
        RFPHATE(extension="prox-reg", n_estimators=12, random_state=0, device=device)
        .fit(X, Y)
        .transform(X + 0.5)
    ),
    "tsne": lambda device: SteppedTSNE(5, 0, 120, random_state=0, device=device).fit_transform(X),
}


class Killed(BaseException):
    pass


@pytest.fixture
def killed_and_resumed(monkeypatch, tmp_path):
    """Store a checkpoint at one offer, die, and run again. Return the result and the work saved."""
    offer = resuming.Checkpoint.offer

    def run(work, fatal_offer):
        offers = count(1)

        def offer_and_die(self, *arguments):
            if next(offers) == fatal_offer:
                self._last = -np.inf
                offer(self, *arguments)
                raise Killed

        monkeypatch.setattr(resuming.Checkpoint, "offer", offer_and_die)
        with pytest.raises(Killed), kept_in(tmp_path / "kept"):
            work()
        made = []
        for folder in ("kept", "none"):
            before = next(offers)
            with kept_in(tmp_path / folder):
                made.append((work(), next(offers) - before))
        (resumed, n_resumed), (whole, n_whole) = made
        return resumed, whole, n_whole - n_resumed

    return run


@pytest.mark.parametrize("name", FITS)
def test_training_resumes_exactly(name, device, killed_and_resumed):
    resumed, whole, n_saved = killed_and_resumed(lambda: FITS[name](device), 21)
    # A GPU's sums of t-SNE's forces come in any order.
    if device == "cpu" or name != "tsne":
        np.testing.assert_array_equal(resumed, whole)
    assert n_saved >= 9


def test_validation_resumes_exactly(killed_and_resumed):
    resumed, whole, n_saved = killed_and_resumed(lambda: scored(proteins(), label="group"), 3)
    assert resumed.validation() == whole.validation() and n_saved == 3


def test_without_a_folder_nothing_is_written(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resuming, "SECONDS_BETWEEN", 0)
    FITS["evnet"]("cpu")
    assert not list(tmp_path.iterdir())
