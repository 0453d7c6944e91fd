"""The dashboard. `streamlit run app.py` imports this file once, then runs it for each page view."""

import streamlit as st

if __name__ == "__main__":
    from penreg_core.ui import navigation

    navigation.run()
else:
    from penreg_core.ui.runtime.server import server_options

    app = st.App(__file__, **server_options())
