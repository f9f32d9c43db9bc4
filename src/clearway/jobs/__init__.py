"""Work that spans the layers beneath."""
