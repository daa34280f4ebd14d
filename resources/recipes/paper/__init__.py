"""The signature paper's baselines and experiments; `python -m recipes.paper` runs them."""
