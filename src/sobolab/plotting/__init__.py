"""The theme of every figure, and the slopes that figures and claims report."""
