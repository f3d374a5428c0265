"""One file for each function of the API."""
