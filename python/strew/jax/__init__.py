"""JAX's side of Strew. The first call on a JAX array imports it.

Only a program that loads an exported function has to import it by itself.
"""

from strew.jax import _framework as _framework
