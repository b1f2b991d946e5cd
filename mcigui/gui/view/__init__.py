"""The viewer: slices and 3D. A `Scene` holds what is drawn, and a `View` the user's settings."""
