"""Questions that go on from the last result: "and its price?", "which of those are in Lyon?", "what about Lyon?"."""
