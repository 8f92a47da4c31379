"""LaTeX output for manuscripts: tables, number and caption macros, and a PDF of all of them."""
