"""One pipeline for a target, and the report that ends it."""
