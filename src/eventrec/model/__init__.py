"""Recipes, and the models fitted from them."""
