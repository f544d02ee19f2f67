"""Reading what users have: cells, and the small tables that go with them."""
