"""A LoCoBot finding a block and picking it up: after Torne Villasevil."""
