"""Finds faults of the site and its radios, names them, and works round them."""
