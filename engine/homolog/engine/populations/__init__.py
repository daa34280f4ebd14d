"""From a pair to a study: batches, atlases and modes of variation. Importing this package loads no torch."""
