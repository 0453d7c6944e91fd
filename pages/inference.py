from penreg_core.ui import inference_panel, navigation
from penreg_core.ui.settings_panel import settings_panel
from penreg_core.ui.widgets import show_tabs

space = navigation.enter()
navigation.heading(
    "Inference",
    "Which of these are real? A penalised coefficient has no ordinary p-value, because the same "
    "data chose it. Each test here avoids that trap, and answers its own question.",
)
source, design = navigation.require_design(space)
assert space.choices is not None
settings = settings_panel(space.choices, design)
tabs = {
    "One at a time": inference_panel.screening,
    "All together, unpenalised": inference_panel.plain_model,
    "After the lasso": inference_panel.selective,
    "Sample splitting": inference_panel.splitting,
}
show_tabs(tabs, "inference tab", design, settings)
navigation.footer(source, "validate", "Next: validate the model")
