"""From one chat's log to its next version: pairs, curation, fine-tuning and the gate."""
