"""What a pass is, and how a pipeline of passes is named and run."""
