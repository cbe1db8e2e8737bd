"""Pure JAX operators with static shapes."""
