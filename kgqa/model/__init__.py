"""What a ranker is apart from its network: settings, files, tokens and input arrays. No torch here."""
