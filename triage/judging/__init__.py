"""Shows where a model, or the labels that it learnt from, are wrong."""
