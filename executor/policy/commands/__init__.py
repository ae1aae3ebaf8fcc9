"""Command rules: what a rule matches, before a call runs and at the exec gate."""
