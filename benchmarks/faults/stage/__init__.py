"""Tellwell and all that surrounds it, with the faults that strike them."""
