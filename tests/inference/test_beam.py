from itertools import product

from wasabi.inference.beam import Proposal, grow

WAVES = [(3, 1, 8), (), (20, 10), (0.5, 0.25)]


class Sums:
    """A candidate picks one number from each wave, and costs their sum."""

    def propose(self, candidates, wave):
        return (Proposal(sum(c) + number, c, number) for c in candidates for number in wave)

    def extend(self, proposal):
        return (*proposal.parent, proposal.change)


def test_the_beam_keeps_the_cheapest_in_order():
    everything = sorted(product(*filter(None, WAVES)), key=sum)
    assert grow(Sums(), [()], WAVES, width=5) == everything[:5]


def test_proposals_far_behind_are_pruned():
    assert grow(Sums(), [()], WAVES, width=5, tolerance=1) == [(1, 10, 0.25), (1, 10, 0.5)]
