"""From vectors and paths to missing facts."""
