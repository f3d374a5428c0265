"""Small networks: the word models, and the heads on a frozen sentence encoder."""
