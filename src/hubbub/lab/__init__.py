"""Experiments: any noise, SNR and engine on any corpus, the two papers' among them, and fitting the decision."""
