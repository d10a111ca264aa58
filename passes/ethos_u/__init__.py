"""All that knows Vela: the forms that it prefers, the remedies for its limits, and tuning."""
