"""Networks from a time course, grown one wave at a time."""
