"""The three methods of Xiang and Gong, which place breakpoints at the corners of a trajectory."""
