"""From data and settings to a model. `pipeline` shows a whole fit."""
