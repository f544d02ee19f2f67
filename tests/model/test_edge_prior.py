import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from wasabi import InputError
from wasabi.model.edge_prior import EdgePrior, read_prior
from wasabi.model.trust import Trust

GENES = ("A", "B", "C")


def test_lists_limit_edges_and_signs():
    prior = read_prior(
        GENES,
        regulators=["A", "B", "Elsewhere"],
        required=[("A", "B", "-")],
        forbidden=[("A", "C"), ("B", "C", "+")],
    )
    assert prior.signs("stimulus", "C") == prior.signs("B", "A") == (1, -1)
    assert prior.signs("A", "B") == prior.signs("B", "C") == (-1,)
    assert prior.signs("A", "C") == prior.signs("C", "A") == ()
    assert (prior.required_of("B"), prior.required_of("C")) == (["A"], [])


def test_a_network_allows_only_its_edges():
    prior = read_prior(GENES, network=[("A", "B")])
    assert (prior.signs("A", "B"), prior.signs("stimulus", "A")) == ((1, -1), ())


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "both required and forbidden"),
        ({"network": [("A", "B", "+")], "forbidden": [("A", "B", "+")]}, "both required"),
        ({"required": [("A", "B")], "regulators": ["C"]}, "add A"),
        ({"network": [("A", "B")], "required": [("A", "C")]}, "--required"),
        ({"required": [("A", "stimulus")]}, "stimulus"),
    ],
)
def test_contradictions_are_refused(lists, message):
    with pytest.raises(InputError, match=message):
        read_prior(GENES, **lists)


def _screen(share_true, seed):
    """A list with this share of 60 true edges and as many false ones, and noisy evidence."""
    random, genes = np.random.default_rng(seed), [f"g{n}" for n in range(40)]
    pairs = random.permutation(np.argwhere(~np.eye(40, dtype=bool)))
    true, count = np.zeros((40, 41), bool), round(60 * share_true)
    true[tuple(pairs[:60].T)] = True
    listed = [*pairs[:count], *pairs[60 : 132 - count]]
    table = pd.DataFrame(
        [(genes[r], genes[t], 1.0, 1) for t, r in listed],
        columns=["regulator", "target", "weight", "sign"],
    )
    log_ratio = 2 * (random.normal(size=true.shape) + 2 * true) - 2
    activation = np.where(true, 0.9, random.choice([0.1, 0.9], true.shape))
    return EdgePrior.flat(genes).with_support(table), log_ratio + np.log(60 / 1500), activation


def test_trust_is_the_enrichment_of_true_edges_in_the_list():
    trusts = []
    for seed in range(5):
        prior, log_odds, activation = _screen(0.6, seed)
        trusts.append(prior.learn_trust(expit(log_odds), activation, Trust()))
    assert np.mean([t.slope for t in trusts]) == pytest.approx(np.log(1464 / 24), abs=0.7)
    assert np.mean([t.sign for t in trusts]) > 1.5
    before = logit(expit(log_odds[:, :-1]).mean())
    after = before + prior.trusting(trusts[-1]).log_odds[:, :-1]
    assert expit(after).mean() == pytest.approx(expit(before), rel=0.1)


def test_a_wrong_list_earns_no_trust():
    for seed in range(5):
        prior, log_odds, activation = _screen(0.0, seed)
        trust = prior.learn_trust(expit(log_odds), activation, Trust())
        assert trust.slope < 0.2
        assert "count for little" in prior.trust_notes(trust)[0]


def test_trust_does_not_feed_on_itself():
    prior, log_odds, activation = _screen(0.6, 0)
    first = prior.learn_trust(expit(log_odds), activation, Trust())
    trusted = prior.trusting(first)
    up = 2 * expit(trusted.sign_log_odds) * activation
    down = 2 * expit(-trusted.sign_log_odds) * (1 - activation)
    posterior = expit(log_odds + trusted.log_odds + np.log(up + down)), up / (up + down)
    assert prior.learn_trust(*posterior, first) == pytest.approx(first, abs=0.01)
    assert prior.gain(*posterior, first) == pytest.approx(posterior[0] - expit(log_odds), abs=1e-4)
