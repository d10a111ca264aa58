"""What reading, the guards and the old spellings all stand on: sources, tokens and bytecode."""
