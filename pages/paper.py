import streamlit as st

from penreg_core.figures.study import beside_printed
from penreg_core.report.text import study as words
from penreg_core.report.text.glossary import help_on
from penreg_core.simulation import cohort, paper
from penreg_core.simulation.replicates import Results, run
from penreg_core.simulation.study import MAX_REPLICATES, Study
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import (
    in_address,
    literal,
    live,
    show_chart,
    show_table,
    show_verdict,
)
from penreg_core.ui.panels.study_results import study_results

space = navigation.enter(is_simulating=True)
navigation.heading(
    "Paper",
    "Hbid et al. (2020) proposed the Huber penalty and tested it on six simulated examples. "
    "Here their tables are computed afresh, and then put to a fair test.",
)
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    example = st.segmented_control(
        "Example", list(paper.EXAMPLES), default=1, required=True, **in_address("example")
    )
    protocol = st.segmented_control(
        "Protocol",
        list(paper.PROTOCOLS),
        default="paper",
        format_func=paper.PROTOCOLS.__getitem__,
        required=True,
        **in_address("protocol"),
    )
    replicates = st.number_input(
        "Replicates",
        2,
        MAX_REPLICATES,
        None,
        placeholder=str(paper.default_replicates(example, protocol)),
        help=help_on("Replicate"),
        width=150,
        **in_address("paper_replicates"),
    )
    seed = st.number_input(
        "Seed", 0, 10**9, 1, help=help_on("Seed"), width=150, **in_address("paper_seed")
    )
experiment, design = paper.experiment(example, protocol, replicates, seed), paper.EXAMPLES[example]
st.caption(
    ":orange-badge[Synthetic] "
    + literal(
        f"{experiment.scenarios[0].n_rows} training rows of {design.n_rows} · "
        f"{experiment.scenarios[0].n_features} predictors · coefficients {design.runs} · "
        f"noise SD {design.noise_sd:g} · condition number 100"
    )
)


def draw(results: Results) -> None:
    if isinstance(experiment, Study):
        study_results(experiment, results, f"fair_example_{example}")
    elif results.has_spread:
        (tally,) = results.tallies
        show_verdict(
            f"Reproduction{' so far' if results.fraction < 1 else ''}",
            words.paper_verdict(example, tally),
            f"{tally.replicates:,} new data sets, against the paper's {design.printed_replicates}. "
            "A distance is ours minus the printed figure, in standard errors that allow for chance "
            "in both. The printed “SD” behaves as a standard error, and is used as one. The gap "
            "is a method's error minus ridge's. The paper's nonzero counts leave out coefficients "
            "that round to zero, so ours do too; ridge's is printed as “all”. α is the elastic "
            "net's mixing ratio, r elsewhere.",
        )
        show_table(words.paper_frame(example, tally), f"paper_example_{example}", digits=5)
        sentence = "The methods share their data sets, so a whole table tends to be high or low."
        show_chart("Printed and recomputed errors", beside_printed(example, tally), sentence)


live("paper", experiment, "Fitting", lambda _: run(experiment), draw)

st.subheader("What differs, and what follows")
st.markdown(
    """
The authors' code was not available, so **their recipe is inferred**: of those tried, it matches
the printed numbers best. They may have done something else.

| | The paper's recipe, as inferred | The fair protocol |
|---|---|---|
| λ | 0.1 for every method, the bottom of the stated range | Cross-validated for each method |
| Huber's penalty | Twice the paper's equation, as its solver defines it | As in the equation |
| σ | Fixed | Tuned, with σ = 1.5 shown too |
| Predictors | As drawn, with no intercept | Standardised, with an intercept |
| Test error | On the last third of the rows | On new rows, so its level differs |
| Nonzero | Too large to round to zero | Not exactly zero |

The printed errors can be reproduced. But with λ stuck low, a doubled penalty simply shrinks more,
which probably explains Huber's small lead over ridge in examples 1 to 3. Tuned fairly, Huber is
clearly best in none of the six, and it never sets a coefficient to zero. It does win on a kind of
problem that the paper did not simulate: a few large effects among many small ones.
"""
)
with st.container(horizontal=True):
    st.page_link(navigation.path_of("study"), label="See where Huber wins, in Study's presets")
    if st.button("Run the paper's stroke analysis on a synthetic cohort"):
        navigation.open_example("stroke_synthetic")
        st.session_state[space.key_for("more outcomes")] = list(cohort.OUTCOMES[1:])
        st.switch_page(navigation.path_of("bootstrap"))
st.caption(literal(f"Printed figures: {paper.CREDIT}"))
