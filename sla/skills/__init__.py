"""Skills: checking them, finding them, and putting them where each agent looks."""
