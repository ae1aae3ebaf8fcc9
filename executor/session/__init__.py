"""One run's calls: the door that each goes through, the tools on offer, and the containers behind it."""
