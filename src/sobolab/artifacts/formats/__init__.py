"""One module for each type of stored value.

`arrays`, `graph` and `measurement` convert a value to named arrays, which `archive` stores.
"""
