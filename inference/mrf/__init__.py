"""Message passing and local search on pairwise Markov random fields."""
