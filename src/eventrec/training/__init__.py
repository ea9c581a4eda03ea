"""Fine-tuning a backbone on labelled photos (section 2.2 of the paper)."""
