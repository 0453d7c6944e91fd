import streamlit as st

from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.penalties.unpenalised import Unpenalised
from penreg_core.report.text.glossary import GLOSSARY, help_on
from penreg_core.ui import navigation

navigation.enter()
navigation.heading(
    "Glossary", "The words that PenReg uses. The ? beside a control quotes from here."
)
terms, half = list(GLOSSARY), (len(GLOSSARY) + 1) // 2
for column, part in zip(st.columns(2, gap="large"), (terms[:half], terms[half:]), strict=True):
    column.markdown(help_on(*part))
st.subheader("The penalties")
st.markdown(
    "\n\n".join(
        f"**{kind.label}.** {kind.summary}"
        for kind in PENALTIES.values()
        if kind is not Unpenalised
    )
)
