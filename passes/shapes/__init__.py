"""`--tosa-fix-shapes`."""
