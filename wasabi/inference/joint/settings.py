"""The joint method's statistical constants, each with its reason."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Costs are minus log prior odds, and margins differences of log posterior, both in nats."""

    # The likelihood.
    particles_per_cell: float = 1.0
    """Particles per cell of a sample. With fewer, their noise would rival that of the cells."""
    most_correlated: int = 1536
    """Particles in the arms whose correlations a sweep compares; more add little but time."""
    factor_partners: int = 2
    """Partners that share the target's hidden factors, so that those can compete with a gene."""
    particle_noise: float = 0.2
    """A particle's sampling variance over a cell's, since a target's own bursts are not drawn."""
    correlation_error: float = 0.15
    """A predicted correlation is off by this share, through the partner's own misfit."""
    strong_factors: float = 0.04
    """The factors' share of the variance beyond which a correlation's error grows with it.

    Several strong hidden causes also act in ways that no few factors describe. One alone is no sign
    of that: it is often a switch that the network has only in part.
    """
    persistence: float = 0.7
    """The share of a hidden correlation's variance that all samples have in common."""
    sample_sd: float = 0.04
    """The log factor by which even the right model misses a sample's mean."""
    shape_sd: float = 0.13
    """The log factor by which a class is off in all samples, since no gene is exactly gamma."""
    library_sd: float = 0.02
    """The least log factor by which a library misreads a gene."""
    tail: float = 20.0
    """Of Student's distribution for the classes' residuals: genes differ in how well they fit."""
    pair_excess: float = 1.4
    """The correlations' chi-squared per statistic beyond which it has that tail too."""
    resamples: int = 128
    """Draws of the sampling error that each gene's posterior is averaged over."""
    doubt: float = 0.03
    tempering: float = 4.0
    """With the chance `doubt`, the likelihood is this many times too sure of itself."""

    # The prior on structure. A regulator also costs the log of the number that could be chosen.
    self_cost: float = 2.5
    """Self-activation mimics a steeper or later response to any regulator."""
    stimulus_cost: float = 0.4
    stimulus_beside_cost: float = 2.0
    """The stimulus alone, and beside a gene, where it can make up for a misfitted lag."""
    positive_loop_cost: float = 1.0
    """A gene downstream repeats the target's own course, and so fits it for no reason."""
    undriven_cost: float = 10.0
    """A loop alone could move a gene only by leaving its rest just as the experiment began."""
    hub_size: int = 4
    """More targets raise a regulator's prior no further, or one hub could take over on it alone."""
    relay_size: int = 4
    """A relay with fewer targets could stand for any misfit, and is no sign that there are more."""
    relay_genes: int = 10
    """With fewer genes, one relay could stand in for the whole network, and none is tried."""
    drift_cost: float = 3.0
    """An unmeasured cause is about as likely as any one gene of twenty."""

    # The prior on parameters that are not learnt.
    shared_theta: tuple[float, float] = (0.8, 1.2)
    """Factors on the mean and sd of an edge's strength beside other causes: it may be weaker."""
    input_theta: tuple[float, float] = (1.5, 2.5)
    """Mean and sd of the direct effect of a perturbed gene that was not measured."""
    drift_sd: float = 1.5
    """Of a drift's step between two samples, in log odds: a few steps span a gene's range."""

    # The search.
    chains: int = 4
    """Twice as many where cells are out of step, or a single arm is resampled."""
    sweeps: int = 5
    burn_in: float = 0.4
    """The share of the sweeps that count for nothing: hubs and hidden state must first settle."""
    quickening: float = 0.1
    """With a delay, the most that a shared decay's logarithm may rise from sweep to sweep."""
    settled: float = 0.8
    """A gene is settled once its likeliest causes are so probable, over all chains."""
    turns: int = 4
    """One chain in so many tries a settled gene in each sweep."""
    genes_per_part: int = 128
    """Beyond it a sweep is divided, since a part's start-up is then small beside its search."""
    first_tried: int = 6
    further_tried: int = 3
    """Single regulators that are calibrated in each sweep, and further ones for each good set."""
    gates_tried: int = 4
    """Pairs of regulators that are calibrated in each sweep."""
    most_regulators: int = 3
    """Besides inputs, the gene itself and required ones. Observed cells rarely identify more."""
    margin: float = 6.0
    """A set that trails the best by more is given up."""
    sibling_weight: float = 0.7
    """Of the evidence summed over kin, whose errors add up as they share their particles."""
    shared_excess: float = 0.01
    """The unexplained correlation among a gene's targets at which it may be part of a switch."""
    drift_gain: float = 0.8
    """Nats per knot for which a regulator's particles follow its drift; chance gives 0.5."""
    kept_drift_gain: float = 1.5
    """The same for a candidate to keep one; chance reaches it once in a thousand."""
    untried: float = 1e-3
    """The chance, per target, of a regulator that screening passed over."""
    sure_response: float = 1e-3
    """The chance that some gene passes for responding where none does."""
    response_level: float = 0.01
    """The p-value below which a gene responds, once some gene surely does."""
    sure_z: float = 4.0
    """Beyond it an arm moves a gene: chance does that to one pair in 16,000."""
    efficiency: tuple[float, float] = (0.8, 0.15)
    """Mean and sd of the share of an arm's cells that are perturbed, as CRISPR screens find."""
    trial_unresponsive: float = 0.1
    """The share of cells that never respond which is weighed against none."""
    trial_relays: float = 0.03
    """Unmeasured regulators per measured one in the pilot, where more would mimic a delay."""
    trial_delays: tuple[tuple[float, float], ...] = ((0.0, 0.15), (0.06, 0.09))
    """The latencies and delays that are weighed against none, over twice the mean sampling time.

    Both shapes are needed: under the wrong one, mRNA lifetimes shorten to make up for it.
    """
    delay_credit: float = 1.0
    """Nats per root of the genes: the pilot's factors give a delay's correlations for nothing."""
    pilot_noise: float = 5.0
    """Likewise, by which two pilots may differ. A closer call is made again, up to `pilots`."""
    pilots: int = 3


SETTINGS = Settings()
