"""The Population panel, a tab to a file."""

from homolog.app.widgets.panels.population.panel import PopulationPanel

__all__ = ["PopulationPanel"]
