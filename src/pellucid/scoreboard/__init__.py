"""How faithful a map is, as a whole and at each row."""
