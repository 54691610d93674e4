"""A folder for each kind of recogniser, with its model, its training and its HDF5 layout."""
