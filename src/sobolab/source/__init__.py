"""Function references, and code fingerprints from static analysis of imports."""
