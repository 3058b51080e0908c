"""Times Ricci beside PyTorch, JAX and NumPy. `python3 -m bench --help` lists the options."""
