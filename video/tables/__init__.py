"""Tables as people save them, and count tables among them."""
