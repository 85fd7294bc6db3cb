"""NumPy's headers and archives, which npy, npz, KataGo and gotch all use."""
