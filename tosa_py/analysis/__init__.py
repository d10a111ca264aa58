"""What passes need to know about a function. Nothing here changes the IR."""
