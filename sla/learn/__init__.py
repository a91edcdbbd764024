"""From a request to save something, by a model or a person, to a change in the store or a held proposal."""
