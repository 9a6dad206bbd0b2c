"""From vectors to missing facts."""
