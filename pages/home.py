import streamlit as st

from penreg_core.figures.fit import penalty_shapes
from penreg_core.ui import navigation
from penreg_core.ui.panels import source_panel

navigation.enter()

words, picture = st.columns([3, 2], gap="large", vertical_alignment="center")
with words:
    st.title("Penalized regression, without code")
    st.markdown(
        "With many or overlapping predictors, ordinary regression chases noise. A **penalty** "
        "holds the coefficients back, so that the model does better on new patients. PenReg fits "
        "ridge, lasso, elastic net, adaptive lasso and the Huber penalty to your table, and tells "
        "you which predicts best, or that none clearly does."
    )
    with st.container(horizontal=True):
        if st.button("See a worked stroke example", type="primary"):
            navigation.open_example()
            st.switch_page(navigation.path_of("fit"))
        for text, kind in (
            ("Use my own data", source_panel.UPLOAD),
            ("Simulate data", source_panel.SIMULATE),
        ):
            if st.button(text):
                st.session_state[source_panel.SOURCE_KEY] = kind
                st.switch_page(
                    navigation.path_of("data"), query_params={source_panel.SOURCE_KEY: kind}
                )
        if st.button("Lessons"):
            st.switch_page(navigation.path_of("lessons"))
    st.caption(f":material/lock: {navigation.privacy_promise()}")
with picture:
    st.plotly_chart(penalty_shapes(), config={"staticPlot": True}, alt="Three penalties")
    st.caption("Huber treats small coefficients as ridge does, and those beyond σ as lasso does.")

steps = {
    "data": "Open a file and choose what to predict. Every row is accounted for.",
    "fit": "Watch the coefficients shrink, and let cross-validation choose how much.",
    "collinearity": "See which predictors carry the same information.",
    "compare": "Test Huber against the other methods, on rows that none of them has seen.",
    "inference": "Ask which effects are real, with p-values that allow for selection.",
    "validate": "Estimate how well the model will do on new patients.",
    "predict": "Type in a patient or score a file. Save the model, or a calculator.",
    "report": "Download the tables, charts and methods text for a manuscript.",
}
teaching = {
    "lessons": "Nine short lessons, to project or to play with.",
    "study": "Simulate many data sets, and see which penalty wins.",
    "paper": "The Huber penalty's paper, recomputed and put to a fair test.",
    "bootstrap": "That paper's stroke analysis, for any data.",
}
cards = [(page, f"{k} · ", text) for k, (page, text) in enumerate(steps.items(), start=1)]
for title, row in (
    ("Analyse your data", cards[:4]),
    ("", cards[4:]),
    ("Teach and explore", [(page, "", text) for page, text in teaching.items()]),
):
    if title:
        st.subheader(title)
    for column, (page, number, text) in zip(st.columns(len(row)), row, strict=True):
        with column.container(border=True, height="stretch"):
            st.page_link(navigation.path_of(page), label=f"**{number}{navigation.PAGES[page]}**")
            st.markdown(text)
