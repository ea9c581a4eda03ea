"""Fine-tuning a backbone on labelled photos."""
