"""Reading, splitting, cleaning and auditing labelled texts."""
