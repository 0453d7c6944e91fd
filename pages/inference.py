from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import show_tabs
from penreg_core.ui.panels import inference_panel
from penreg_core.ui.panels.settings_panel import settings_panel

space = navigation.enter()
navigation.heading(
    "Inference",
    "Which of these are real? A penalised coefficient has no ordinary p-value, because the same "
    "data chose it. Each test here avoids that trap, and answers its own question.",
)
source, design = navigation.require_design(space)
assert space.choices is not None
settings_panel(space.choices, design)
tabs = {
    "One at a time": inference_panel.screening,
    "All together, unpenalised": inference_panel.plain_model,
    "After the lasso": inference_panel.selective,
    "Sample splitting": inference_panel.splitting,
}
show_tabs(tabs, "inference tab", design)
navigation.footer(source, "validate", "Next: validate the model")
