"""CASTER on NIST stepfields."""
