"""From frames to Xiang and Gong's scene events, or to colour histograms."""
