"""Ranks along an axis of the mesh in jax.shard_map."""
