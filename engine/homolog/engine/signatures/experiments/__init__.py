"""The signature paper's baselines and experiments. Nothing in the app imports them."""
