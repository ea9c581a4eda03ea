"""Events as keywords in XMP sidecars. docs/tagging.md gives the rules."""
