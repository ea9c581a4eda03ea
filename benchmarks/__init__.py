"""Times eventrec beside the alternatives. docs/speed.md has the figures."""
