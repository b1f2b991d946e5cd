"""Result types, and the files and folders that hold them."""
