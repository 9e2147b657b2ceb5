"""Simulating the places where hubbub is used, and fitting the decision rule to them."""
