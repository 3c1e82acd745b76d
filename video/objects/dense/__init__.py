"""Dense layers: a layer for every pixel.

`mosaic` cuts the frames into superpixels and links them through the flow. `figure_cues` gives the evidence that each
one moves, and `things` divides the tracks on those that do. `stacking` puts the things and the still scene in depth
order, `sharing` gives each superpixel one of those layers, and `pixels` draws the masks.
"""
