"""`layers`: point tracks grouped by motion and ordered in depth.

`layering` leads through the steps: `movement` takes out the camera; `similarity` and `occlusion` link pairs of tracks;
`motion_groups` gives each track a cost in each group; `depth_order` searches the `stacks` of those groups for the one
of least energy. `paper_energy` and `brox_malik` are the two published methods, and `layer_views` draws the result.
"""
