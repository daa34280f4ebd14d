"""How the shipped samples and weights are made. Run a recipe as `python -m recipes.NAME`."""
