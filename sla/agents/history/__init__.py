"""A searchable index of past conversations with every agent."""
