"""The obstacle guard, which slows and stops the base for what its lidars and depth cameras see.

A place on the floor is a complex number here, x + iy in metres, so that turning is a product.
"""
