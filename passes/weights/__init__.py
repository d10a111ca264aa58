"""Moving weights between modules and a shared file."""
