"""Xiang and Gong's Table 2, on rendered dockings: each method on colour histograms."""

from experiments.activities.table_1 import compare

PUBLISHED = {"dce": (30.4, 76.3), "mohmm": (27.6, 52.6), "fbr": (28.9, 65.9)}

if __name__ == "__main__":
    compare("colour", PUBLISHED)
