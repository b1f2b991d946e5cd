"""The viewer: slices and 3D, drawn from a `Scene` as a `View` says."""
