"""Label-free performance estimates beside NannyML's, and how often a planted driver comes first."""
