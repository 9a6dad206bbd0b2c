"""From a question to linked entities, relation paths and candidate facts."""
